"""Do the kernels find tracks? These tests judge them by the truth, not by the reference."""

import numpy as np
import pytest

from warpdelta.seeding import make_event
from warpdelta.seeding.detector import modules
from warpdelta.seeding.events import NOISE, read_out
from warpdelta.seeding.pairing import matching
from warpdelta.seeding.propagation import Particles, cross_detector


def sensor_of_hits(event):
    return np.repeat(np.arange(2 * len(modules())), np.diff(event.first_hit))


def true_pass_rates(event, found):
    """For each stage, the share that passed of the true combinations whose parts had passed."""
    sensor = sensor_of_hits(event)
    layer, station = modules().layer[sensor // 2], modules().station[sensor // 2]

    def pure(rows):
        return rows[(event.particle[rows] == event.particle[rows[:, :1]]).all(axis=1)]

    def chained(inner, outer):
        i, o = matching(inner[:, -2], outer[:, 0])
        return np.hstack([inner[i], outer[o, 2:]])

    a, b = matching(event.particle, event.particle)
    pairs = np.column_stack([a, b])[(sensor[a] % 2 == 0) & (sensor[b] == sensor[a] + 1)]

    mds, segments, triplets = map(pure, (found.mini_doublets, found.segments, found.triplets))
    last_in_barrel = np.zeros(len(event.particles), int)
    np.maximum.at(last_in_barrel, event.particle, np.where(station <= 6, station, 0))
    i, o = matching(event.particle[mds[:, 0]], event.particle[mds[:, 0]])
    here, there = station[mds[i, 0]], station[mds[o, 0]]
    leaves_barrel = (here == last_in_barrel[event.particle[mds[i, 0]]]) & (here <= 5)
    successive = np.where(there == 7, leaves_barrel, there == here + 1)

    candidates = {
        "mini_doublets": pairs,
        "segments": np.hstack([mds[i], mds[o]])[successive],
        "triplets": chained(segments[layer[segments[:, 0]] <= 11], segments),
        "quintuplets": chained(triplets[np.isin(layer[triplets[:, 0]], (1, 2, 7))], triplets),
    }
    passed = {stage: set(map(tuple, getattr(found, stage).tolist())) for stage in candidates}
    return {
        stage: np.mean([tuple(row) in passed[stage] for row in rows.tolist()])
        for stage, rows in candidates.items()
    }


def stiff_tracks(count=4000):
    rng = np.random.default_rng(0)
    particles = Particles(
        pt=1 / rng.uniform(0.1, 1, count),
        eta=rng.uniform(-2.4, 2.4, count),
        phi=rng.uniform(-np.pi, np.pi, count),
        charge=rng.choice([-1, 1], count),
        vertex_z=rng.normal(0, 4, count),
    )
    return read_out(particles, cross_detector(particles, scatter=rng), rng)


def quality(event, seeds):
    """Efficiency, fake rate and duplicate rate. A match takes 8 of a seed's 10 hits."""
    owners = event.particle[seeds]
    owner = np.sort(owners, axis=1)[:, 5]
    matched = owner[((owners == owner[:, None]).sum(axis=1) >= 8) & (owner != NOISE)]
    wanted = np.flatnonzero((event.particles.pt > 0.9) & (np.abs(event.particles.eta) < 2.4))
    repeated = np.bincount(matched)[matched] > 1
    return (
        np.isin(wanted, matched).mean(),
        1 - len(matched) / len(seeds),
        repeated.sum() / len(seeds),
    )


def test_true_tracks_pass_every_stage(host_chain):
    event = stiff_tracks()
    rates = true_pass_rates(event, host_chain("cached_edges").run(event).fetch())
    assert rates["mini_doublets"] > 0.998
    assert rates["segments"] > 0.998
    assert 0.93 < rates["triplets"] < 0.98
    assert rates["quintuplets"] > 0.97


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_full_events_are_dense_and_well_reconstructed(host_chain, seed):
    event = make_event(seed)
    found = host_chain("cached_edges").run(event).fetch()
    # The count varies by about 350 from seed to seed, so this keeps every seed well above 40,000.
    assert 42_000 < len(found.mini_doublets) < 46_000
    assert 60_000 < len(found.triplets) < 100_000
    assert 6_000 < len(found.quintuplets) < 10_000
    efficiency, fakes, duplicates = quality(event, found.seeds)
    assert efficiency > 0.78
    assert fakes < 0.06
    assert duplicates < 0.015
