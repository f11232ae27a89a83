"""Duplicate removal: each hit goes to its best quintuplet, and a seed wins most of its own."""

from collections.abc import Sequence

import numpy as np

from warpdelta.seeding.arrays import Floats, Indices, matching
from warpdelta.seeding.reference import margins as m
from warpdelta.seeding.reference.objects import Doublets
from warpdelta.seeding.reference.track_cuts import beam_pull, xy_pull

_MOST_HITS_LOST = 2


def survival(five: Sequence[Doublets], hits: Indices, margin: Floats) -> Floats:
    """Each quintuplet's margin as a seed: it passes its cuts, and loses few hits to better ones."""
    (xy, xy_rounding), (beam, beam_rounding) = xy_pull(five), beam_pull(five)
    pull, rounding = np.hypot(xy, beam / 2), xy_rounding + beam_rounding
    width = hits.shape[1]
    tie_break = hits @ (31 ** np.arange(width)[::-1] % 2**32) % 2**32

    place, rivals_place = matching(hits.ravel(), hits.ravel())
    ours, rival = place // width, rivals_place // width
    better = np.where(
        pull[rival] == pull[ours],
        m.exactly(tie_break[rival] < tie_break[ours]),
        m.below(pull[rival], pull[ours], rounding[ours]),
    )
    won = np.full(hits.size, np.inf)
    np.minimum.at(won, place, -m.all_of(margin[rival], better))
    return m.all_of(margin, np.sort(won.reshape(hits.shape))[:, _MOST_HITS_LOST])
