"""Recordings that the first release made on an H100 open whole. Never make them again."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

import warpdelta as wd
from builders import row

FOLDER = Path(__file__).parent / "data" / "first-release"


def load(name):
    return wd.load(FOLDER / f"{name}.wdprof")


@pytest.mark.parametrize("name", ["tuned", "compiled_out", "switched_off", "undersized", "debug"])
def test_every_stored_row_and_column_is_there(name):
    profile = load(name)
    with zipfile.ZipFile(FOLDER / f"{name}.wdprof") as archive:
        members = [member for member in archive.namelist() if member.endswith(".parquet")]
        stored = {Path(each).stem: pd.read_parquet(archive.open(each)) for each in members}
    assert profile.label == name
    assert len(stored["launches"]) > 500
    for table, frame in stored.items():
        opened = getattr(profile, table)
        assert len(opened) == len(frame), table
        assert set(frame.columns) <= set(opened.columns), table


def test_they_still_give_their_figures_causes_and_advice():
    tuned = load("tuned")
    assert row(tuned.kernels, kernel="create_triplets")["total_ns"] == 2_448_035
    assert "divergence" in set(tuned.causes["cause"])
    assert "output_seeds" in load("undersized").counters["advice"].dropna().iloc[0]
    assert row(load("debug").resources, kernel="create_triplets")["local_depot_bytes"] > 700


def test_two_of_them_still_compare_as_one_measurement():
    result = wd.compare(load("compiled_out"), load("switched_off"))
    assert row(result.outputs)["verdict"] == "same"
    assert row(result.timing, kernel="create_quintuplets")["verdict"] == "slower"


def test_a_sliver_gained_elsewhere_does_not_stand_before_the_cause():
    kinds = wd.compare(load("compiled_out"), load("switched_off")).findings["kind"].tolist()
    assert kinds[0] == "occupancy_dropped"
    assert "cost_moved" in kinds
