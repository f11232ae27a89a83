"""The cuts on triplets and quintuplets, beyond the link test."""

from collections.abc import Sequence

import numpy as np

from warpdelta.seeding.arrays import Floats
from warpdelta.seeding.constants import PT_CUT
from warpdelta.seeding.detectors.built_in import BEND
from warpdelta.seeding.reference import margins as m
from warpdelta.seeding.reference.link_cuts import rz_window
from warpdelta.seeding.reference.objects import Doublets, Hits, Points, distance

_STRAIGHTNESS = {
    0.53: [(1, 2, 3)],
    1.21: [(2, 3, 4)],
    2.7: [(3, 4, 5)],
    3.06: [(4, 5, 6)],
    1.0: [(1, 2, 7), (1, 7, 8), (2, 3, 7), (2, 7, 8), (7, 8, 9), (8, 9, 10), (9, 10, 11)],
}
# (mini-doublets in the barrel, first layer, above 2 GeV): tolerances of the two curvatures
_RADIUS_TOLERANCES = {
    (5, (1, 2), (False,)): (0.1512, 0.1781),
    (5, (1, 2), (True,)): (0.4449, 0.4033),
    (4, (1, 2), (False,)): (0.1781, 0.2167),
    (4, (1, 2), (True,)): (0.4750, 0.3903),
    (3, (1,), (False, True)): (0.178, 0.507),
    (3, (2,), (False, True)): (0.2097, 0.8557),
    (2, (1, 2), (False,)): (0.6376, 2.1381),
}


def triplet(one: Hits, two: Hits, three: Hits) -> Floats:
    limits = np.full((17, 17, 17), 5.0)
    for limit, sequences in _STRAIGHTNESS.items():
        limits[tuple(np.transpose(sequences))] = limit
    on_line = one.z + (three.z - one.z) * (two.r - one.r) / (three.r - one.r)
    return m.all_of(
        m.exactly(~one.edged),
        m.below(np.abs(two.z - on_line), limits[one.layer, two.layer, three.layer], m.LENGTH),
        rz_window(one, two, three, one.ps & three.ps),
    )


def _kappa(a: Points, b: Points, c: Points) -> Floats:
    """The signed curvature of the circle through three points, by the law of sines."""
    return np.asarray(2 * np.sin(np.angle((c - b) / (b - a))) / np.abs(c - a))


def _radii_compatible(five: Sequence[Doublets], inner: Floats) -> Floats:
    in_barrel = np.sum([md.barrel for md in five], axis=0)
    a, b = np.full((2, len(inner)), np.nan)
    for (count, layers, stiff), tolerances in _RADIUS_TOLERANCES.items():
        rows = (in_barrel == count) & np.isin(five[0].layer, layers) & np.isin(inner < BEND, stiff)
        a[rows], b[rows] = tolerances

    _, two, three, four, _ = five
    bridge = np.abs(_kappa(two.xy, three.xy, four.xy))
    at_ends = np.where(four.edged, np.abs(_kappa(two.xy, three.xy, four.ends.T)), bridge)
    low = np.minimum(np.maximum(0, 1 - b) * bridge, at_ends.min(axis=0))
    high = np.maximum((1 + b) * bridge, at_ends.max(axis=0))
    overlap = m.below(
        np.maximum(low, np.maximum(0, 1 - a) * inner),
        np.minimum(high, (1 + a) * inner),
        m.CURVATURE,
    )
    return m.only_if(~np.isnan(a), overlap)


def _rz_fit(five: Sequence[Doublets], kappa: Floats) -> Floats:
    def chi2_about(j: int) -> Floats:
        arcs = []
        for i, md in enumerate(five):
            chord = distance(md, five[j])
            arc = 2 / kappa * np.arcsin(np.minimum(kappa * chord / 2, 1))
            arcs.append(np.where(kappa == 0, chord, arc) * (-1 if i < j else 1))
        t = (five[0].z - five[j].z) / arcs[0]
        pulls = [
            (md.z - five[j].z - t * arc) / np.where(md.barrel, 1, t) / md.cell
            for i, (md, arc) in enumerate(zip(five, arcs, strict=True))
            if i not in (0, j)
        ]
        return np.asarray(12 * np.sum(np.square(pulls), axis=0))

    chi2 = np.where(five[2].ps, chi2_about(2), chi2_about(1))
    ps = np.sum([md.ps for md in five], axis=0)
    limit = np.array([9, 9, 9, 29, 53, np.nan])[ps]
    return m.only_if(ps < 5, m.below(np.sqrt(chi2), np.sqrt(limit), m.RZ_PULL))


def _miss_variance(kappa: Floats) -> Floats:
    return 0.005**2 + (0.03 * kappa / (2 * BEND)) ** 2


def beam_pull(five: Sequence[Doublets]) -> tuple[Floats, Floats]:
    """How far the first anchor is off a track from the beam line, and the rounding error."""
    first, middle, last = five[::2]
    kappa = _kappa(first.xy, middle.xy, last.xy)
    excess = _kappa(np.zeros_like(first.xy), first.xy, middle.xy) - kappa
    sigma = np.sqrt(_miss_variance(kappa))
    return excess * first.r * distance(first, middle) / 2 / sigma, m.MISS / sigma


def xy_pull(five: Sequence[Doublets]) -> tuple[Floats, Floats]:
    """The root of the x-y chi-square, and its rounding error."""
    kappa = _kappa(five[0].xy, five[2].xy, five[4].xy)
    variance = _miss_variance(kappa)
    for md in five:
        blur = md.cell**2 * ((md.r * kappa / 2) ** 2 + (3 / md.r) ** 2) / 12
        variance = variance + np.where(md.barrel, 0, blur)
    misses = [
        (_kappa(a.xy, b.xy, c.xy) - kappa) * distance(a, b) * distance(b, c) / 2
        for a, b, c in (five[:3], five[2:])
    ]
    return np.hypot(*misses) / np.sqrt(variance), m.MISS / np.sqrt(variance)


def quintuplet(five: Sequence[Doublets]) -> Floats:
    kappa = np.abs(_kappa(five[0].xy, five[1].xy, five[2].xy))
    pull, rounding = xy_pull(five)
    return m.all_of(
        m.below(kappa, 2 * BEND / (0.95 * PT_CUT), m.CURVATURE),
        _radii_compatible(five, kappa),
        _rz_fit(five, kappa),
        m.below(pull, 4, rounding),
    )
