"""What is worked out from a snapshot is kept, and a user's own profile is never stale."""

import pandas as pd

import warpdelta as wd
from warpdelta.model.snapshot import remembered, snapshot


def profile_of(label, duration_ns, **more):
    launches = pd.DataFrame({"kernel": "scale", "duration_ns": [duration_ns] * 8, **more})
    return wd.Profile(meta={"label": label}, launches=launches)


def test_a_fact_is_worked_out_once_for_a_snapshot_and_each_time_for_a_profile():
    asked = []

    @remembered
    def longest(profile, column):
        asked.append(column)
        return profile.launches[column].max()

    profile = profile_of("one", 900, stream=7)
    taken = snapshot(profile)
    assert [longest(taken, "stream"), longest(snapshot(taken), "stream")] == [7, 7]
    assert longest(taken, "duration_ns") == 900
    assert asked == ["stream", "duration_ns"]
    assert longest(profile, "stream") == 7
    profile.launches["stream"] = 8
    assert longest(profile, "stream") == longest(snapshot(profile), "stream") == 8


def test_a_profile_that_was_edited_after_one_comparison_is_read_anew_for_the_next():
    first = wd.compare(profile_of("old", 900, device=0), profile_of("new", 800, device=0))
    first.to_markdown()
    assert "not_comparable" not in first.findings["kind"].tolist()
    old, new = first.profiles.values()
    new.launches.loc[:3, "device"] = 1
    assert "not_comparable" in wd.compare(old, new).findings["kind"].tolist()
