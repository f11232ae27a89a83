"""What the walkthroughs in notebooks/ call, so that their cells stay short."""

from warpdelta.seeding.examples.counters import measure_counters
from warpdelta.seeding.examples.ladder import kernel_limits, stage_times
from warpdelta.seeding.examples.stale_count import check_stale_count, measure_stale_count
from warpdelta.seeding.lessons.case import Case
from warpdelta.seeding.lessons.checking import check
from warpdelta.seeding.lessons.clues import kernel_clues
from warpdelta.seeding.lessons.event_view import event_display
from warpdelta.seeding.lessons.excerpts import excerpt
from warpdelta.seeding.lessons.lesson import Lesson, start
from warpdelta.seeding.lessons.scaling_figures import pileup_figure, throughput_figure
from warpdelta.seeding.lessons.showing import say, show
from warpdelta.seeding.reference import Reference

__all__ = [
    "Case",
    "Lesson",
    "Reference",
    "check",
    "check_stale_count",
    "event_display",
    "excerpt",
    "kernel_clues",
    "kernel_limits",
    "measure_counters",
    "measure_stale_count",
    "pileup_figure",
    "say",
    "show",
    "stage_times",
    "start",
    "throughput_figure",
]
