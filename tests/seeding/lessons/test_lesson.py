"""Live or recorded, and what a lesson shows. No GPU is used, even where there is one."""

import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import IPython.display
import numpy as np
import pandas as pd
import pytest

import warpdelta as wd
from warpdelta import seeding
from warpdelta.seeding import lessons
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.launches import launches
from warpdelta.seeding.lessons import lesson as module
from warpdelta.seeding.lessons.event_view import event_figure


@pytest.fixture
def shown(monkeypatch):
    """The text of each thing displayed, as it stands after any update."""
    texts = []

    def display(thing, display_id=False):
        place = len(texts)
        texts.append(thing.data)
        return SimpleNamespace(update=lambda new: texts.__setitem__(place, new.data))

    monkeypatch.setattr(IPython.display, "display", display)
    monkeypatch.delenv(module.RECORDED, raising=False)
    return texts


@pytest.fixture
def asked(monkeypatch):
    """A GPU that gives times alone, as without ncu. It lists what it was asked to measure."""
    requests = []

    def measure_variants(variants, **options):
        requests.append((variants, options))
        notes = ["ncu may not read the <counters>."] * options["stalls"]
        own = {"device": "Test GPU", "notes": notes}
        profiles = wd.example("debug_build/pileup-20").profiles.values()
        return wd.compare(*(replace(profile, meta=profile.meta | own) for profile in profiles))

    monkeypatch.setattr(module, "_usable_gpu", lambda: "Test GPU")
    monkeypatch.setattr(module, "measure_variants", measure_variants)
    return requests


@pytest.mark.parametrize(("forced", "why"), [("1", "WARPDELTA_RECORDED is set"), ("0", "CuPy")])
def test_the_recording_stands_in_and_the_banner_says_why(shown, monkeypatch, forced, why):
    monkeypatch.setenv(module.RECORDED, forced)
    monkeypatch.setattr(module, "find_spec", lambda name: None)
    result = lessons.start().measure("debug_build", "debug", "release")
    assert list(result.profiles) == ["debug", "release"]
    assert "<b>Recorded.</b>" in shown[0]
    assert why in shown[0]
    assert shown[1].startswith("**Recorded** on an NVIDIA H100")


def test_a_live_run_repeats_the_recordings_measurement(shown, asked):
    result = lessons.start().measure("seeding", "recomputed", "cached_edges", rounds=7)
    options = {"rounds": 7, "stalls": False, "event_seeds": [1], "pileup": 200}
    assert asked == [(["recomputed", "cached_edges"], options)]
    assert result.profiles[result.baseline].meta["device"] == "Test GPU"
    assert "<b>Live.</b>" in shown[0]
    assert shown[1].startswith("**Live**, on this Test GPU")


def test_under_ncu_a_live_run_takes_one_event(shown, asked):
    lessons.start().measure("seeding", stalls=True)
    assert asked[0][1]["event_seeds"] == [1]


def test_without_ncu_a_lesson_on_stalls_falls_back_and_its_banner_follows(shown, asked):
    lesson = lessons.start()
    assert not lesson.measure("unused_path", stalls=True).stalls.empty
    assert "<b>Recorded.</b>" in shown[0]
    assert "may not read the &lt;counters&gt;" in shown[0]
    lesson.measure("unused_path")
    assert len(asked) == 1


def test_without_a_compiler_a_lesson_that_began_live_says_so(shown, asked, monkeypatch):
    def compile(*arguments, **options):
        raise wd.WarpdeltaError("NVRTC is missing")

    monkeypatch.setattr(wd, "compile", compile)
    lesson = lessons.start()
    lesson.measure("debug_build")
    result = lesson.measure("debug_build", compiled=True)
    assert "H100" in result.profiles["debug"].meta["device"]
    assert "Live at first, then recorded." in shown[0]
    assert "NVRTC is missing" in shown[0]


def test_a_mistake_in_a_cell_is_not_taken_for_a_missing_gpu(shown, asked):
    lesson = lessons.start()
    with pytest.raises(KeyError):
        lesson.run(lambda: {}["typo"], lambda: None)
    with pytest.raises(wd.WarpdeltaError, match="no variant fast"):
        lesson.measure("debug_build", "release", "fast")
    assert lesson.live


def test_an_example_is_repeated_by_its_own_function_but_a_recording_never(shown, asked):
    lesson, measured = lessons.start(), wd.example("stale_count/repaired")
    assert lesson.repeat("stale_count/serialised", lambda: measured) is measured
    assert lesson.recording("stale_count/serialised").outputs["verdict"].item() == "differs"
    assert shown[1].startswith("**Live**")
    assert re.match(r"\*\*Recorded\*\* on an NVIDIA H100.*not on this machine", shown[2])


def test_live_scaling_is_a_small_part_of_the_recorded(shown, asked, monkeypatch):
    def measure_throughput(variants, *, repeats):
        return pd.DataFrame({"variant": variants, "device": "Test GPU"})

    def measure_pileup(*, pileups):
        return pd.DataFrame({"pileup": pileups, "device": "Test GPU"})

    monkeypatch.setattr(module, "measure_throughput", measure_throughput)
    monkeypatch.setattr(module, "measure_pileup", measure_pileup)
    lesson = lessons.start()
    assert list(lesson.throughput("tuned")["variant"]) == ["tuned"]
    assert lesson.pileup()["pileup"].max() == 500
    assert set(lesson.throughput()["variant"]) == {*seeding.LADDER, "copies_only"}
    assert lesson.pileup(recorded=True)["pileup"].max() == 1000
    assert ["Test GPU" in text for text in shown[1:]] == [True, True, False, False]
    assert all("not on this machine" in text for text in shown[3:])
    with pytest.raises(wd.WarpdeltaError, match="no variant fast"):
        lesson.throughput("fast")
    assert lesson.live


def test_a_python_excerpt_ends_with_its_statement(shown, tmp_path, monkeypatch):
    (tmp_path / "a.py").write_text("class A:\n    # Why\n    def f():\n\n        g({})\n    z = 1")
    monkeypatch.setattr(build, "KERNELS", tmp_path / "kernels")
    lessons.excerpt("a.py", "def f(")
    assert shown == ["`a.py`, lines 2 to 5:\n\n```python\n# Why\ndef f():\n\n    g({})\n```"]


def test_an_excerpt_finds_a_file_with_or_without_its_sub_package(shown):
    lessons.excerpt("program.py", "def launch(")
    lessons.excerpt("driver/program.py", "def launch(")
    assert shown[0] == shown[1].replace("driver/", "")
    with pytest.raises(wd.WarpdeltaError, match="no source file nowhere"):
        lessons.excerpt("nowhere.py", "def launch(")


def test_an_excerpt_is_cut_from_the_file(shown, tmp_path, monkeypatch):
    (tmp_path / "k.cu").write_text("int a;\n// Why {\nvoid f(int b,\n  int c) {\n  g();\n}\nint z;")
    monkeypatch.setattr(build, "KERNELS", tmp_path)
    lessons.excerpt("k.cu", "void f(", mark="g()")
    lessons.excerpt("k.cu", "g()", through="int z")
    assert shown == [
        "`k.cu`, lines 2 to 6:\n\n```diff\n  // Why {\n  void f(int b,\n    int c) {\n"
        "+   g();\n  }\n```",
        "`k.cu`, lines 5 to 7:\n\n```cpp\n  g();\n}\nint z;\n```",
    ]
    with pytest.raises(wd.WarpdeltaError, match="has no 'int z'"):
        lessons.excerpt("k.cu", "void f(", mark="int z")


def test_each_step_of_the_event_display_shows_all_of_its_stage():
    sample = seeding.sample_event()
    figure = event_figure(sample.event, sample.seeds)
    drawn = {}
    for step in figure.layout.sliders[0].steps:
        traces = [t for t, on in zip(figure.data, step.args[0]["visible"], strict=True) if on]
        drawn[step.label] = sum(np.isfinite(trace.x).sum() for trace in traces) / 2
    assert drawn.pop("Hits") == len(sample.event.x)
    assert drawn.pop("Truth") == (sample.event.particle >= 0).sum()
    assert list(drawn.values()) == [rows.size / 2 for rows in vars(sample.seeds).values()]


def test_the_event_display_of_an_event_with_no_hits_counts_zero_of_everything():
    event = seeding.make_event(0, pileup=0)
    figure = event_figure(event, lessons.Reference(event).seeds())
    assert {trace.name.rpartition(": ")[2] for trace in figure.data} == {"0"}
    assert not any(np.isfinite(trace.x).any() for trace in figure.data)
    with pytest.raises(wd.WarpdeltaError, match="of another event"):
        event_figure(event, seeding.sample_event().seeds)


def test_importing_the_lessons_loads_neither_plotly_nor_ipython():
    code = "import sys, warpdelta.seeding.lessons; print({'plotly', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_event_display_draws_every_hit_of_a_trackml_object():
    sample = seeding.sample_event()
    halved = seeding.Seeds(*(rows[:, ::2] for rows in vars(sample.seeds).values()))
    figure = event_figure(replace(sample.event, detector="trackml"), halved)
    shown = figure.layout.sliders[0].steps[-2].args[0]["visible"]
    traces = [trace for trace, on in zip(figure.data, shown, strict=True) if on]
    assert sum(np.isfinite(trace.x).sum() for trace in traces) / 2 == halved.seeds.size


def test_stage_times_and_limits_take_a_profile_of_trackml_events():
    whole = wd.example("tuned").profiles["screened_hits"]
    kernels = [launch.kernel for launch in launches("screened_hits", "trackml")]
    fewer = replace(whole, kernels=whole.kernels[whole.kernels["kernel"].isin(kernels)])
    assert len(fewer.kernels) < len(whole.kernels)
    limits = lessons.kernel_limits(fewer)
    assert list(limits["kernel"]) == kernels
    assert lessons.stage_times(fewer).sum() == pytest.approx(limits["time_ns"].sum())


def test_experiments_are_measured_live_and_fall_back_to_their_recordings(shown, asked, monkeypatch):
    def failing():
        raise RuntimeError("out of memory")

    measured = {"mine": wd.example("clocks/sort")}
    monkeypatch.setattr(module, "_EXPERIMENTS", {"clocks": lambda: measured, "placement": failing})
    lesson = lessons.start()
    assert lesson.experiments("clocks") is measured
    assert shown[-1].startswith("**Live**")
    assert set(lesson.experiments("placement")) == {"separate", "swapped", "shared", "moved"}
    assert shown[-1].startswith("**Recorded**")
    with pytest.raises(wd.WarpdeltaError, match="choose from clocks"):
        lesson.experiments("timers")
