import pytest

import warpdelta as wd
from warpdelta.seeding import lessons
from warpdelta.seeding.lessons import Case, case


@pytest.mark.parametrize(
    ("kernel", "cause", "gain"),
    [
        ("edit_distance", "bank_conflicts", 1 - 17 / 96),
        ("advance_springs", "divergence", 1 - 15 / 32),
        ("adc_spectrum", "atomic_contention", 0.9),
        ("tracer_gravity", "double_precision", 1 - 68 / 79),
        ("to_fahrenheit", "nothing", 0),
        ("cool_cells", "uncoalesced", 1 - 37 / 90),
    ],
)
def test_the_lessons_method_on_the_figures_shown_gives_an_answer_that_passes(kernel, cause, gain):
    assert Case(kernel).guess(cause, gain)


@pytest.mark.parametrize(
    ("kernel", "cause", "gain", "hint"),
    [
        ("advance_springs", ..., ..., "in place of the dots"),
        ("advance_springs", "not_selected", 0.5, "one of: uncoalesced"),
        ("advance_springs", ["divergence"], 0.5, "in quotes"),
        ("advance_springs", "uncoalesced", 0.5, "Here: 1.0 times the ideal"),
        ("advance_springs", "nothing", 0, "Is all of the kernel's work useful"),
        ("advance_springs", "imbalance", 0.5, "clearer fault"),
        ("advance_springs", "divergence", 50, "from 0 to 1"),
        ("advance_springs", "divergence", float("nan"), "from 0 to 1"),
        ("advance_springs", "divergence", "half", "from 0 to 1"),
        ("adc_spectrum", "uncoalesced", 0.75, "queue for"),
        ("adc_spectrum", "atomic_contention", 0.5, "the gain is more"),
        ("edit_distance", "bank_conflicts", 0.18, "share that is left"),
        ("tracer_gravity", "double_precision", 0.9, "the gain is less"),
        ("to_fahrenheit", "double_precision", 0.3, "DRAM, at 87% of its peak. Would it have less"),
        ("to_fahrenheit", "nothing", 0.5, "nothing to gain"),
        ("cool_cells", "double_precision", 0.3, "another fault hides it"),
    ],
)
def test_a_wrong_guess_gets_its_hint(kernel, cause, gain, hint):
    feedback = Case(kernel).guess(cause, gain)
    assert not feedback
    assert hint in feedback.text


def test_the_worked_case_has_the_figures_that_the_lesson_quotes():
    shown = Case("edit_distance")._repr_markdown_()
    assert "L1 and shared memory 96%, instruction issue 17%" in shown
    assert "8.0 times the ideal" in shown


def test_every_case_shows_its_own_code_and_keeps_its_edit_for_the_answer(monkeypatch):
    said = []
    monkeypatch.setattr(case, "say", lambda *paragraphs: said.append(paragraphs))
    for name in Case.names():
        puzzle = Case(name)
        shown = puzzle._repr_markdown_()
        assert (shown.count("__global__"), shown.count(name)) == (1, 2)
        assert not any(f"`{cause}`" in shown for cause in puzzle.causes["cause"])
        puzzle.reveal()
        assert "\n+" in said[-1][2]


def test_an_unknown_case_lists_the_others():
    with pytest.raises(wd.WarpdeltaError, match=r"choose from .*edit_distance"):
        lessons.Case("edit")
