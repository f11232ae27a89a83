import math
from dataclasses import replace

import pandas as pd
import pytest

import warpdelta as wd
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.plots.roofline import roofline_plot
from warpdelta.views.variants import Variant

OLD, NEW = Variant("old", "#8a919e"), Variant("new", "#2b7fd9")


def limits(peak_bytes_per_s=1e12, **kernels):
    """Each kernel is (bytes a second, operations a second, their peak)."""
    columns = ["kernel", "bytes_per_s", "flops_per_s", "peak_flops_per_s"]
    table = pd.DataFrame([(name, *row) for name, row in kernels.items()], columns=columns)
    same = {"total_ns": 1000, "bound_by": "dram", "utilisation": 0.7, "at_limit": False}
    return table.assign(peak_bytes_per_s=peak_bytes_per_s, **same)


def drawn(*tables):
    names = KernelNames({kernel: kernel for table in tables for kernel in table["kernel"]})
    return roofline_plot(dict(zip((OLD, NEW), tables, strict=False)), names)


def roofs(plot):
    return [trace for trace in plot.data if trace["mode"] == "lines"]


def mark(trace, name):
    return next(at for at, text in enumerate(trace.hovertext) if text.startswith(f"<b>{name}<"))


def test_every_kernel_stands_at_its_rate_under_the_recorded_peaks(faulty):
    figure = faulty.plot_roofline()
    slope, fp64, fp32, marks = figure.data
    assert (figure.layout.xaxis.type, figure.layout.yaxis.type) == ("log", "log")
    assert slope.y[0] / slope.x[0] == pytest.approx(3.352, rel=0.001)
    assert (fp64.y[0], fp32.y[0]) == pytest.approx((33.4, 66.9), rel=0.01)
    assert len(marks.x) == 16
    triad = mark(marks, "triad")  # two operations for three floats
    assert (marks.x[triad], marks.y[triad]) == pytest.approx((2 / 12, 0.524), rel=0.04)
    assert "at the limit of DRAM (91% of peak)" in marks.hovertext[triad]
    assert max(marks.marker.size) == marks.marker.size[mark(marks, "row_norms")]
    assert "row_norms" in [note.text for note in figure.layout.annotations]


def test_an_arrow_leads_from_before_to_after_where_a_kernel_moved():
    still = (5e11, 1e11, 1e13)
    plot = drawn(limits(a=(1e10, 1e10, 1e13), b=still), limits(a=(1e11, 1e12, 1e13), b=still))
    arrows = [note for note in plot.layout["annotations"] if note["showarrow"]]
    assert [(a["ax"], a["ay"], a["x"], a["y"]) for a in arrows] == [(0, -2, 1, 0)]


def test_a_kernel_without_arithmetic_keeps_its_distance_from_the_dram_roof():
    plot = drawn(limits(copy=(2.5e11, 0, 1e13)))
    marks = plot.data[-1]
    assert marks["marker"]["symbol"] == ["triangle-down"]
    assert marks["y"][0] / marks["x"][0] == pytest.approx(0.25, rel=1e-4)
    assert "A triangle has next to no floating-point work" in plot.caption


def test_no_kernel_vanishes_in_silence():
    unknown = (1e11, math.nan, math.nan)
    plot = drawn(limits(cached=(0, 1e12, 1e13), idle=(0, 0, 1e13), uncounted=unknown))
    marks, (left, right) = plot.data[-1], plot.layout["xaxis"]["range"]
    assert (marks["marker"]["symbol"], marks["y"]) == (["diamond"], [1])
    assert left < math.log10(marks["x"][0]) < right
    assert "neither floating-point work nor DRAM traffic: idle." in plot.caption
    assert "`ncu --set full` records: uncounted." in plot.caption


def test_peaks_that_differ_only_by_the_clock_share_a_roof():
    plot = drawn(limits(a=(1e9, 1e9, 10e12), b=(1e9, 1e9, 10.2e12), tensor=(1e9, 1e9, 160e12)))
    assert [roof["y"][-1] for roof in roofs(plot)] == [160, 10.1, 160]


def test_two_gpus_each_have_their_own_roofs():
    plot = drawn(limits(a=(1e9, 1e9, 1e13)), limits(3e12, a=(1e9, 1e9, 6e13)))
    ridges = [(roof["line"]["color"], roof["x"][0], roof["y"][0]) for roof in roofs(plot)[1::2]]
    assert ridges == [(OLD.colour, 10, 10), (NEW.colour, 20, 60)]


def test_one_side_without_counters_is_named(faulty, fixed):
    figure = wd.compare(faulty, replace(fixed, metrics=pd.DataFrame())).plot_roofline()
    assert len(figure.data[-1].x) == 16
    assert "Not drawn in after" in figure.layout.title.subtitle.text.replace("<br>", " ")


def test_without_the_counters_it_names_the_command(result):
    figure = result.plot_roofline()
    assert not figure.data
    assert "ncu --set full" in figure.layout.title.subtitle.text.replace("<br>", " ")


def test_on_a_phone_a_name_gives_way_to_the_roofs_label():
    name = "a_kernel_with_long_name"
    plot = drawn(limits(low=(1e9, 1e8, 1e13), **{name: (3e10, 9e11, 1e13)}))
    wide, narrow = ([a["text"] for a in own["annotations"]] for own in (plot.layout, plot.narrow))
    assert name in wide
    assert narrow == ["DRAM<br>1 TB/s", "10 TFLOP/s", "low"]
