"""Do the kernels find tracks? These tests judge them by the truth, not by the reference."""

from dataclasses import replace

import numpy as np
import pytest

import warpdelta as wd
from warpdelta.seeding import make_event, physics, sample_event
from warpdelta.seeding.arrays import matching
from warpdelta.seeding.detectors.built_in import modules
from warpdelta.seeding.events.event import NOISE, Particles
from warpdelta.seeding.events.propagation import cross_detector
from warpdelta.seeding.events.simulation import read_out
from warpdelta.seeding.physics import matched_particles, seed_kinematics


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


def shares(events, found, **options):
    rates = physics(events, found, **options)
    return {r.rate: r.passed / r.total for r in rates[rates["variable"].isna()].itertuples()}


@pytest.fixture(scope="module")
def full_events(host_chain):
    events, chain = [make_event(seed) for seed in (1, 2, 3)], host_chain("cached_edges")
    return events, [chain.run(event).fetch() for event in events]


def test_true_tracks_pass_every_stage(host_chain):
    event = stiff_tracks()
    rates = true_pass_rates(event, host_chain("cached_edges").run(event).fetch())
    assert rates["mini_doublets"] > 0.998
    assert rates["segments"] > 0.998
    assert 0.93 < rates["triplets"] < 0.98
    assert rates["quintuplets"] > 0.97


def test_full_events_are_dense_and_well_reconstructed(full_events):
    for event, found in zip(*full_events, strict=True):
        # The count varies by about 350 from seed to seed, which keeps every seed above 40,000.
        assert 42_000 < len(found.mini_doublets) < 46_000
        assert 60_000 < len(found.triplets) < 100_000
        assert 6_000 < len(found.quintuplets) < 10_000
        rates = shares(event, found)
        assert rates["efficiency"] > 0.84
        assert rates["fake rate"] < 0.05
        assert rates["duplicate rate"] < 0.005


def test_the_seeds_reach_the_aim_on_events_that_the_rule_was_not_chosen_on(full_events):
    kept = shares(*full_events, min_pt=1)
    assert kept["efficiency, five layers"] >= 0.88
    assert kept["fake rate"] <= 0.04


def test_each_variable_holds_the_whole_sample(full_events):
    rates = physics(*full_events)
    turn_on = rates["variable"].isin(["pT (GeV)"]) & (rates["high"] <= 0.9)
    rates = rates[~(turn_on & rates["rate"].str.startswith("efficiency"))]
    sums = rates.groupby(["rate", "variable"], dropna=False)[["passed", "total"]].sum()
    assert len(sums) == 16
    assert (sums.groupby("rate").nunique() == 1).all(axis=None)


def test_a_seed_has_its_particles_momentum(full_events):
    event, rows = full_events[0][0], full_events[1][0].seeds
    owner = matched_particles(event, rows)
    pt, eta, phi = seed_kinematics(event, rows[owner != NOISE])
    true, owner = event.particles, owner[owner != NOISE]
    assert np.quantile(np.abs(pt / true.pt[owner] - 1), 0.9) < 0.03
    assert np.quantile(np.abs(eta - true.eta[owner]), 0.9) < 0.03
    assert np.quantile(np.abs(phi - true.phi[owner]), 0.9) < 0.01


def test_each_rate_counts_what_it_should():
    sample = sample_event()
    event, seeds = sample.event, sample.seeds.seeds
    owners = event.particle[seeds]
    true, owner = event.particles, owners[:, 0]
    pure = (owners == owner[:, None]).all(axis=1)
    rows = seeds[pure & (true.pt[owner] > 1) & (np.abs(true.eta[owner]) < 2.4)][:4]
    particle = event.particle.copy()
    particle[rows[0, :2]] = NOISE  # 8 of 10 still match
    particle[rows[1, :3]] = NOISE  # 7 do not
    event, found = (
        replace(event, particle=particle),
        replace(sample.seeds, seeds=rows[[0, 1, 2, 2]]),
    )
    rates = physics(event, found)
    whole = rates[rates["variable"].isna()].set_index("rate")
    wanted = ((true.pt > 0.9) & (np.abs(true.eta) < 2.4)).sum()
    assert whole["passed"].tolist() == [2, 2, 1, 2]
    assert whole["total"].tolist() == [wanted, wanted, 4, 4]
    by_eta = rates[(rates["rate"] == "efficiency") & (rates["variable"] == "eta")]
    edges = [*by_eta["low"], 2.4]
    expected, _ = np.histogram(true.eta[particle[rows[[0, 2], -1]]], edges)
    assert by_eta["passed"].tolist() == expected.tolist()

    beyond_four_layers = np.setdiff1d(np.flatnonzero(particle == particle[rows[3, 0]]), rows[3, :8])
    particle[beyond_four_layers] = NOISE
    totals = physics(event, found).query("variable.isna()")["total"]
    assert totals.tolist()[:2] == [wanted, wanted - 1]


def test_results_that_do_not_fit_the_events_are_refused(full_events):
    events, found = full_events
    for arguments, message in [
        ((events, found[:2]), "got 2 for 3"),
        (([], []), "got 0 for 0"),
        ((events[0], found[0].seeds), "fetch"),
        ((events, found[::-1]), "not found in this event"),
        ((sample_event().event, found[0]), "not found in this event"),
    ]:
        with pytest.raises(wd.WarpdeltaError, match=message):
            physics(*arguments)
    with pytest.raises(wd.WarpdeltaError, match="min_pt"):
        physics(events, found, min_pt=np.nan)
