import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from warpdelta.model import saved
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.saved import open_profile, save_profile
from warpdelta.model.schema import PROFILE_TABLES
from warpdelta.system.errors import InputError

DATA = Path(__file__).parent / "data"
CELLS = {"Int64": 2**62 + 1, "float64": 0.1, "boolean": True, "string": "µ\n", "category": "=k"}


@pytest.fixture
def profile():
    """A value and a missing value in every column of every table."""
    tables = {
        name: pd.DataFrame(
            {column: pd.array([CELLS[kind], None], dtype=kind) for column, kind in columns.items()}
        )
        for name, columns in PROFILE_TABLES.items()
    }
    tables["rates"] = tables["rates"].assign(rate="µ", low=[-0.1, None], passed=0, total=2**62 + 1)
    tables["lines"]["wait"] = [1.5, np.nan]
    return ProfileData(meta={"label": "new", "parameters": {"n": 3, "sizes": [1.5]}}, **tables)


@pytest.fixture
def path(tmp_path, profile):
    save_profile(profile, tmp_path / "run.wdprof")
    return tmp_path / "run.wdprof"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members[saved.MANIFEST])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {saved.MANIFEST: json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_it_comes_back_equal_and_saves_to_the_same_bytes(path, profile):
    opened, content = open_profile(path), path.read_bytes()
    assert opened == profile
    save_profile(opened, path)
    assert path.read_bytes() == content


def test_every_cell_can_be_edited_and_no_other_profile_changes(path, profile):
    profile.launches = profile.launches[:1]  # a column without gaps is read without a copy
    save_profile(profile, path)
    edited, other = open_profile(path), open_profile(path)
    for table in edited.tables().values():
        for column in table:
            table.loc[0, column] = None
        assert table.iloc[0].isna().all()
    assert other == profile == open_profile(path)


def test_labels_that_differ_between_a_long_tables_row_groups_come_back(path):
    kernels = pd.Categorical.from_codes(np.repeat([2, -1, 1, 0], 2**19), ["a", "b", "c"])
    profile = ProfileData(line_instructions=pd.DataFrame({"kernel": kernels}))
    save_profile(profile, path)
    assert open_profile(path) == profile


def test_an_empty_profile_comes_back_equal(path):
    save_profile(ProfileData(), path)
    assert open_profile(path) == ProfileData()


def test_every_format_version_still_opens():
    for version in range(1, saved.FORMAT_VERSION + 1):
        profile = open_profile(DATA / f"version-{version}.wdprof")
        assert profile.launches["duration_ns"].tolist() == [439_520]
        assert profile.lines.set_index("line")["samples"][10] == 30_405
        assert (profile.label, len(profile.sources), len(profile.stalls)) == (
            "pairs-before",
            29,
            19,
        )


def test_tables_and_columns_that_a_file_lacks_open_empty(path):
    def make_older(manifest, members):
        manifest["tables"] = ["launches", "from_the_future"]
        members["launches.parquet"] = pd.DataFrame({"kernel": ["k"]}).to_parquet()

    rewrite(path, make_older)
    opened = open_profile(path)
    assert opened.launches["round"].isna().tolist() == [True]
    assert (len(opened.stalls), list(opened.stalls)) == (0, list(PROFILE_TABLES["stalls"]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, members: manifest.update(version=2), "newer warpdelta"),
        (lambda manifest, members: members.pop("lines.parquet"), "damaged"),
        (lambda manifest, members: members.update({"lines.parquet": b"PAR1"}), "damaged"),
        (lambda manifest, members: manifest["meta"].update(notes=5), "damaged"),
    ],
)
def test_a_file_that_cannot_be_opened(path, change, cause):
    rewrite(path, change)
    with pytest.raises(InputError, match=cause):
        open_profile(path)


def test_the_size_is_checked_before_unpacking(path, monkeypatch):
    monkeypatch.setattr(saved, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit"):
        open_profile(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, profile, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(saved.os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        save_profile(ProfileData(), path)
    assert list(path.parent.iterdir()) == [path]
    assert open_profile(path) == profile


def test_parameters_become_json_without_the_home_folder(path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/ann"))
    parameters = {"n": np.int64(3), "input": Path("/home/ann/hits.npz"), "other": "/home/anna"}
    save_profile(ProfileData(meta={"parameters": parameters}), path)
    assert open_profile(path).meta["parameters"] == {
        "n": 3,
        "input": "~/hits.npz",
        "other": "/home/anna",
    }


def test_a_label_that_is_a_number_opens_as_text(path):
    save_profile(ProfileData(meta={"label": 128}), path)
    assert open_profile(path).label == "128"
