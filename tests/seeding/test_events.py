import pickle

import numpy as np
import pytest

import warpdelta as wd
from warpdelta.seeding import make_event, sample_event
from warpdelta.seeding.detector import BEND, modules
from warpdelta.seeding.events import NOISE
from warpdelta.seeding.module_map import module_map, trace_links
from warpdelta.seeding.propagation import Particles, cross_detector
from warpdelta.seeding.reference import Reference, find_seeds
from warpdelta.seeding.sample import PILEUP, sample_path, write_sample_event


def test_detector_has_the_modules_of_the_outer_tracker():
    by_station = np.bincount(modules().station)[1:].tolist()
    assert by_station[:6] == [558, 910, 1404, 1152, 1440, 1824]
    assert sum(by_station[6:]) == 5912


def test_module_map_joins_successive_layers():
    inner, outer = module_map()
    steps = set(zip(modules().station[inner], modules().station[outer], strict=True))
    assert steps == {(n, n + 1) for n in range(1, 11) if n != 6} | {(n, 7) for n in range(1, 6)}
    assert len(inner) / len(np.unique(inner)) == pytest.approx(11.4, abs=0.1)


def test_stored_map_comes_from_this_detector():
    stored, traced = (set(zip(*links, strict=True)) for links in (module_map(), trace_links(1)))
    assert traced <= stored
    assert len(traced) > len(stored) / 2  # from a twentieth of the helices


def test_crossings_lie_on_the_particles_helices(full_event):
    particles = full_event.particles
    crossings = cross_detector(particles, scatter=None)
    x, y, z = modules().position(crossings.sensor, crossings.u, crossings.v)
    of = Particles(*(column[crossings.particle] for column in vars(particles).values()))
    half_turn = np.arcsin(np.hypot(x, y) * BEND / of.pt)
    # In a field along +z, a positive charge turns clockwise.
    off_course = np.angle((x + 1j * y) * np.exp(-1j * (of.phi - of.charge * half_turn)))
    off_in_z = z - of.vertex_z - np.sinh(of.eta) * half_turn * of.pt / BEND
    assert len(x) > 50_000
    assert np.abs(off_course).max() < 1e-6
    assert np.abs(off_in_z).max() < 1e-4


def test_a_seed_fixes_the_event_and_events_pickle():
    event = pickle.loads(pickle.dumps(make_event(3, pileup=5)))
    assert np.array_equal(event.x, make_event(3, pileup=5).x)
    assert not np.array_equal(event.x, make_event(4, pileup=5).x)


def test_particles_and_noise_follow_the_pileup(full_event):
    quarter = make_event(0, pileup=50)
    assert 4 * len(quarter.particles) == len(full_event.particles)
    noise = [np.count_nonzero(event.particle == NOISE) for event in (quarter, full_event)]
    assert noise[1] / noise[0] == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize(
    ("seed", "pileup", "culprit"),
    [
        (-1, 1, "seed"),
        (None, 1, "seed"),
        (0, -1, "pileup"),
        (0, 2.5, "pileup"),
        (0, 10**6, "pileup"),
    ],
)
def test_bad_arguments_are_named(seed, pileup, culprit):
    with pytest.raises(wd.WarpdeltaError, match=culprit):
        make_event(seed, pileup)


def test_shipped_event_is_small_and_its_results_are_current():
    sample = sample_event()
    assert sample_path().stat().st_size < 300_000
    assert len(sample.event.particles) == 34 * PILEUP
    assert not any(Reference(sample.event).disagreements(sample.seeds).values())


def test_sample_can_be_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(wd, "data_folder", lambda: tmp_path)
    write_sample_event(sample_path(), find_seeds, "a test")
    sample = sample_event()
    assert sample.found_by == "a test"
    assert sample.seeds == find_seeds(sample.event)
