from functools import cache

import numpy as np
import pytest

import warpdelta as wd
from seeding.made_trackml import FIRST_ID, made_tables, write_event
from warpdelta.seeding import physics, read_trackml
from warpdelta.seeding.detectors import trackml as bins
from warpdelta.seeding.events.trackml import files as trackml_files
from warpdelta.seeding.reference import Reference


@pytest.fixture
def tables():
    return made_tables()


@pytest.fixture(scope="module")
def chains(make_chain):
    return cache(make_chain)


def contents(event):
    arrays = vars(event) | vars(event.particles)
    return {name: a.tolist() for name, a in arrays.items() if isinstance(a, np.ndarray)}


def whole_samples(event, found):
    rates = physics(event, found)
    return {r.rate: (r.passed, r.total) for r in rates[rates["variable"].isna()].itertuples()}


def test_hits_come_in_cm_by_bin_with_their_ids_and_owners(tmp_path, tables):
    event = read_trackml(write_event(tmp_path, tables))
    assert (event.detector, event.has_truth, len(event.x)) == ("trackml", True, 6 * 17)
    hits = tables["hits"].set_index("hit_id").loc[event.hit_id]
    assert np.allclose(10 * np.c_[event.x, event.y, event.z], hits[["x", "y", "z"]])
    counts, geometry = np.diff(event.first_hit), bins.trackml_geometry()
    assert not counts[1::2].any()
    assert np.allclose(np.repeat(geometry.nominal, counts[::2]), np.hypot(event.x, event.y), 0.01)
    owners = np.where(event.particle < 0, 0, event.particles.particle_id[event.particle])
    assert (owners == tables["truth"].set_index("hit_id").loc[event.hit_id, "particle_id"]).all()
    assert event.particles.particle_id.tolist() == list(range(FIRST_ID, FIRST_ID + 12))
    assert np.allclose(event.particles.vertex_r, 0.05)
    assert np.allclose(event.particles.vertex_z, np.arange(12) % 9 / 10)


@pytest.mark.parametrize("ending", ["csv", "csv.gz"])
def test_a_prefix_any_file_or_the_folder_names_the_event(tmp_path, tables, ending):
    prefix = write_event(tmp_path, tables | {"cells": tables["truth"]}, ending=ending)
    (tmp_path / f"._event000000007-hits.{ending}").touch()
    expected = contents(read_trackml(prefix))
    for path in (tmp_path, f"{prefix}-", *tmp_path.glob("event*")):
        assert contents(read_trackml(path)) == expected


@pytest.mark.parametrize(
    ("options", "edit"),
    [
        ({"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}, None),
        ({"sep": "\t", "encoding": "utf-16"}, None),
        ({"quoting": 1}, None),
        ({}, lambda text: f"Event 7\n\n{text.upper()}\n,,\n\n".replace(",", ", ")),
        ({}, lambda text: "\n".join([text.split()[0], *text.split()[:0:-1]])),
    ],
    ids=["european", "unicode text", "quoted", "typed", "other order"],
)
def test_files_saved_in_other_ways_give_the_same_event(tmp_path, tables, options, edit):
    prefix = write_event(tmp_path, tables, "saved", **options)
    for file in tmp_path.iterdir() if edit else ():
        file.write_text(edit(file.read_text()))
    assert contents(read_trackml(prefix)) == contents(read_trackml(write_event(tmp_path, tables)))


@pytest.mark.parametrize(
    ("kind", "edit", "message"),
    [
        ("hits", lambda t: t.drop(columns=["z", "layer_id"]), "has no column layer_id, z"),
        ("truth", lambda t: t.drop(columns="hit_id"), "has no column hit_id"),
        ("particles", lambda t: t.drop(columns="px"), "has no column px"),
        ("hits", lambda t: t.rename(columns={"module_id": "x"}), "two columns named x"),
        ("hits", lambda t: t.assign(y=["1", "far", *t["y"][2:]]), "line 3: y 'far' is not a num"),
        ("hits", lambda t: t.assign(y=np.nan), "line 2: y '' is not a number"),
        ("hits", lambda t: t.assign(z=np.inf), "is not a number"),
        ("hits", lambda t: t.assign(hit_id=4), "line 3: hit_id '4' is on an earlier line"),
        ("hits", lambda t: t.assign(x=t["x"] / 10, y=t["y"] / 10), "must be in mm"),
        ("truth", lambda t: t.astype({"particle_id": float}), "loses its digits"),
        ("truth", lambda t: t.assign(particle_id=str(2**63)), "whole number of 64 bits"),
        ("hits", lambda t: t[:0], "a header and no hits"),
        ("truth", lambda t: t[:50], "is not in event000000007-truth.csv"),
        ("particles", lambda t: t[1:], f"'{FIRST_ID + 11}' is not in event000000007-particles"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(tmp_path, tables, kind, edit, message):
    with pytest.raises(wd.WarpdeltaError, match=message) as caught:
        read_trackml(write_event(tmp_path, tables | {kind: edit(tables[kind])}))
    assert f"-{kind}.csv" in str(caught.value)


def test_a_bad_path_or_file_is_named_with_its_fault(tmp_path, tables, monkeypatch):
    def refused(path, message):
        with pytest.raises(wd.WarpdeltaError, match=message):
            read_trackml(path)

    refused(tmp_path, "found no hits file")
    refused(tmp_path / "absent" / "event1", "cannot be opened")
    refused(tmp_path / "event1-hits.csv", "no such file")
    refused(write_event(tmp_path, {"truth": tables["truth"]}, "event1"), "found no hits file")
    prefix = write_event(tmp_path, tables, "event2", "csv.gz")
    refused(tmp_path, "holds 2 events. Name one, such as .*event2")
    with monkeypatch.context() as patch:
        patch.setattr(trackml_files, "MAX_BYTES", 1000)
        refused(prefix, "past the limit")
    packed = tmp_path / "event2-hits.csv.gz"
    packed.write_bytes(packed.read_bytes()[:500])
    refused(prefix, "hits.csv.gz: cannot be read")
    plain = tmp_path / "event2-hits.csv"
    for content in (b"", bytes(range(256))):
        plain.write_bytes(content)
        refused(plain, "has no column hit_id")
    plain.write_text("hit_id,x,y,z,volume_id,layer_id\n1,260,0,0,0,13,2\n")
    refused(plain, "not a table .*line 2")


@pytest.mark.parametrize("inner", range(5))
def test_the_links_hold_every_pair_that_passes_the_segment_cuts(inner):
    rng, count = np.random.default_rng(inner), 400_000
    near, far = (
        bins.LAYERS[n].radius + bins.HALF_THICKNESS * rng.choice([-1, 0, 1], count)
        for n in (inner, inner + 1)
    )
    z1 = rng.uniform(-bins.HALF_LENGTH, bins.HALF_LENGTH, count)
    bend, growth = np.arcsin(0.002998 * far / 0.8), far / near - 1
    stretch, cells = np.tan(bend) / bend, 0.3 if inner < 2 else 10
    low = z1 + (z1 - 15) * growth * np.where(z1 > 0, 1, stretch) - cells
    high = z1 + (z1 + 15) * growth * np.where(z1 < 0, 1, stretch) + cells
    z2 = low + (high - low) * rng.choice([0, 0.5, 1], count)
    a = near * np.exp(1j * rng.uniform(-np.pi, np.pi, count))
    b = a * far / near * np.exp(1j * rng.uniform(-0.2, 0.2, count))
    limit = bend + np.hypot(3 * bins.LAYERS[inner].scattering_constant / 0.8, 0.1 / far)
    passes = (np.abs(np.angle((b - a) / a)) <= limit) & (np.abs(z2) <= bins.HALF_LENGTH)
    assert passes.sum() > 20_000
    first, second = (
        bins.bin_of(np.full(count, layer), xy.real, xy.imag, z)[passes]
        for layer, xy, z in ((inner, a, z1), (inner + 1, b, z2))
    )
    geometry = bins.trackml_geometry()
    links = geometry.links[0] * len(geometry) + geometry.links[1]
    assert (np.diff(links) > 0).all()
    assert np.isin(first * len(geometry) + second, links).all()


@pytest.mark.parametrize("variant", ["recomputed", "tuned"])
def test_the_chain_finds_each_track_once(tmp_path, tables, chains, variant):
    event = read_trackml(write_event(tmp_path, tables))
    found = chains(variant).run(event).fetch()
    assert [rows.shape[1] for rows in vars(found).values()] == [1, 2, 3, 5, 5]
    owners = tables["truth"].set_index("hit_id")["particle_id"]
    seeded = [owners[ids].unique().tolist() for ids in event.hit_id[found.seeds]]
    assert sorted(seeded) == [[FIRST_ID + n] for n in range(12)]
    assert list(whole_samples(event, found).values()) == [(12, 12), (12, 12), (0, 12), (0, 12)]


@pytest.mark.parametrize("kinds", [["hits"], ["hits", "particles"], ["hits", "truth"]])
def test_without_truth_the_chain_runs_and_physics_says_why_not(tmp_path, tables, chains, kinds):
    event = read_trackml(write_event(tmp_path, {kind: tables[kind] for kind in kinds}))
    found = chains("recomputed").run(event).fetch()
    assert len(found.seeds) == 12
    with pytest.raises(wd.WarpdeltaError, match="no truth"):
        physics(event, found)
    with pytest.raises(wd.WarpdeltaError, match="only the built-in detector"):
        Reference(event)


def test_an_event_with_no_barrel_hits_has_no_seeds(tmp_path, tables, chains):
    event = read_trackml(write_event(tmp_path, tables | {"hits": tables["hits"][:17]}))
    rates = whole_samples(event, chains("recomputed").run(event).fetch())
    assert list(rates.values()) == [(0, 12), (0, 0), (0, 0), (0, 0)]


@pytest.mark.parametrize("variant", ["recomputed", "cached_edges", "tuned"])
def test_a_real_event_gives_the_counts_of_another_implementation(shared, chains, variant):
    event = read_trackml(shared / "events" / "barrel")
    found = chains(variant).run(event).fetch()
    assert [len(rows) for rows in vars(found).values()][:4] == [15_642, 58_769, 23_311, 612]
    owner, other = event.particle[found.segments].T
    assert ((owner == other) & (owner >= 0) & (event.particles.pt[owner] > 0.8)).sum() == 1656
    rates = whole_samples(event, found)
    # The seeds are our own figures: that implementation removes duplicates by distance.
    assert (rates["efficiency, five layers"], rates["fake rate"]) == ((196, 203), (11, 281))


def test_the_variants_agree_on_a_whole_event(shared, chains):
    event = read_trackml(shared / "events" / "whole")
    assert 5 < np.diff(event.first_hit[::2]).mean() < 20
    found = chains("recomputed").run(event).fetch()
    assert len(found.seeds) > 800
    assert chains("tuned").run(event).fetch() == found
