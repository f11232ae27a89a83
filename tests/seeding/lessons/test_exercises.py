"""Each exercise is tried as its notebook states it, with its notebook's solution."""

import pkgutil
import re

import pytest

import warpdelta as wd
from seeding.lessons.shipped import LESSONS, NOTEBOOKS, tagged
from warpdelta.seeding.lessons import check, exercises

# Each wrong answer is the solution with one piece of text replaced, and the advice that it gets.
MISTAKES = {
    "mini_doublet": [
        ("abs(angle) <", "angle <", "two charges"),
        ("abs(angle) <", "-angle <", "two charges"),
        ("abs(angle) <", "abs(angle) >", "keep the small angles"),
        ("2 * math.pi", "1e9", "Wrap the difference"),
        ("2 * math.pi)\n    return abs(angle)", "1e9)\n    return angle", "difference. The two"),
        ("abs(angle)", "abs(angle % (2 * math.pi))", "nearly 2π"),
        ("abs(angle) <", "0 < angle <", "every negative angle"),
        ("phi(upper - lower)", "phi(lower - upper)", "Is the step `upper - lower`"),
        (" - phi(lower)", "", "not the x axis"),
        ("K * abs(lower)", "K * 25", "grows with"),
        ("math.asin", "", "take its asin"),
        ("/ PT_CUT", "* PT_CUT", "Divide by the pT"),
        ("phi(upper - lower)", "phi(upper)", "not of `upper`"),
        ("abs(angle)", "math.degrees(abs(angle))", "reject every track"),
    ],
    "cache_the_angle": [
        ("phi(anchors[j] - anchors[i])", "(cached[j] - cached[i])", "cannot come from the cache"),
        ("phi(anchors[j] - anchors[i]) - cached[i]", "delta", "It equals delta"),
        ("phi(anchors[j] - anchors[i])", "phi(delta)", "takes the anchors themselves"),
        ("anchors[i]) - cached[i]", "anchors[i]) - cached[j]", "azimuth of anchor j, where"),
        ("anchors[i]) - cached[i]", "anchors[i])", "no longer subtracted"),
        ("anchors[j] - anchors[i]", "anchors[i] - anchors[j]", "not back"),
        ("cached[j] - cached[i]", "cached[i] - cached[j]", "sign is reversed"),
        ("cached[j] - cached[i]", "cached[i] - cached[i]", "always 0"),
        ("cached[j] - cached[i]", "cached[j - 1] - cached[i - 1]", "match the call"),
        ("cached[j] - cached[i]", "phi(cached[j]) - phi(cached[i])", "an azimuth already"),
        ("    return angles", "        return angles", "inside the loop"),
        ("(delta, chi)", "(chi, delta)", "other order"),
        ("phi(anchor)", "abs(anchor)", "radii"),
        ("phi(anchor)", "__import__('cmath').phase(anchor)", "counts the calls"),
        ("anchors[i]) - cached[i]", "anchors[i]) - phi(anchors[i])", "144 calls of phi, and 78"),
        ("    return angles", "", "returned None"),
    ],
    "paired_interval": [
        ("differences.std(ddof=1)", "np.hypot(before.std(), after.std())", "each side includes"),
        ("differences.std(ddof=1)", "after.std()", "one side includes the drift"),
        ("differences.std(ddof=1)", "(before.std() + after.std())", "sum of the sides"),
        ("mean(), margin", "mean() + np.array([-margin, margin])", "two ends"),
        ("differences.std(", "differences.var(", "not the variance"),
        (" / np.sqrt(len(differences))", "", "scatter of one round"),
        ("np.sqrt(len(differences))", "len(differences)", "square root"),
        ("len(differences)", "len(before) + len(after)", "one difference a round"),
        ("1.96 * ", "", "68%"),
        ("1.96 * ", "1.645 * ", "90%"),
        ("1.96 * ", "2 * 1.96 * ", "whole width"),
        ("after - before", "before - after", "a gain is negative"),
        ("after - before", "abs(after - before)", "sign"),
        ("after - before", "after / before - 1", "a fraction"),
        ("after - before", "after / before", "a ratio"),
        ("differences.mean()", "np.median(differences)", "median"),
        ("differences.mean(), margin", "margin, differences.mean()", "the change first"),
    ],
    "resident_blocks": [
        ("(registers + 7) // 8 * 8", "registers", "in eights"),
        ("(registers + 7) // 8 * 8", "round(registers / 8) * 8", "nearest multiple"),
        ("+ 7", "", "not down"),
        ("+ 7", "+ 8", "needs no rounding"),
        ("// 8 * 8", "// 8", "rounded registers × threads"),
        ("2048 // threads_per_block", "99", "limit on threads"),
        ("min(by_registers,", "min(99,", "Registers never limit"),
        ("min(", "max(", "lower one wins"),
        ("65_536 //", "65_536 /", "round down"),
        ("65_536", "64_000", "16,384 of the 65,536 registers"),
    ],
    "release_gate": [
        (' and name != "NDEBUG"', "", "NDEBUG removes asserts"),
        ('name != "NDEBUG"', '"-DNDEBUG" not in flags', "does not excuse"),
        ('"-G" in flags or ', "", "let through -O3 -G"),
        ('"-G" in flags', '"-g" in map(str.lower, flags)', "A small -g"),
        ('"DEBUG" in name', '"DEBUG" == name', "a name with DEBUG in it"),
        ('"DEBUG" in name', 'name.startswith("DEBUG")', "anywhere in"),
        ('if flag.startswith("-D")', "", "a folder"),
        ("for flag in flags if", "for flag in flags[:1] if", "wherever it stands"),
        ("or any(", "or all(", "wherever it stands"),
    ],
    "place_the_waits": [
        ("gpu.wait()  # for the count", "", "stale count"),
        ("gpu.copy_count()\n        gpu.wait()", "gpu.wait(); gpu.copy_count()", "stale count"),
        ("gpu.wait()  # for the tracks", "", "before their copy had arrived"),
        ("gpu.copy_tracks()\n        gpu.wait()", "gpu.wait(); gpu.copy_tracks()", "their copy"),
        ("gpu.wait()", "gpu.wait", "never calls"),
        ("gpu.select(event)", "gpu.select(event); gpu.wait()", "9 waits where 6"),
        ("gpu.sort(gpu.count)", "", "Even serialised"),
    ],
    "bottleneck": [
        ("min(by_streams, by_slowest)", "by_streams", "second rule never"),
        ("min(by_streams, by_slowest)", "by_slowest", "first rule never"),
        ("1 / max(", "streams / max(", "all streams share"),
        ("(host + copy + kernels)", "max(host, copy, kernels)", "all three parts"),
        ("1e6 * min(by_streams, by_slowest)", "by_streams", "slowest part. The times are in µs"),
        ("1e6 * min(", "1e6 * max(", "lower of the two"),
        ("max(host, copy, kernels)", "max(copy, kernels)", "The host can"),
        ("max(host, copy, kernels)", "kernels", "The host or the copy"),
        ("max(host, copy, kernels)", "min(host, copy, kernels)", "longest time"),
        ("streams / (", "1 / (", "count the streams"),
        ("1e6 * ", "", "a million"),
        ("1e6 * ", "1e3 * ", "not in ms"),
        ("1e6 * ", "1 / ", "time between two events"),
        ("host + copy + kernels", "copy + kernels", "holds its stream for 500 µs"),
    ],
    "costly_warps": [
        ("any(warp)", "all(warp)", "any one of its lanes"),
        ("any(warp)", "sum(warp)", "counts threads"),
        ("any(warp)", "1", "skips the test"),
        ("len(passes), 32", "len(passes) - 31, 32", "The last warp counts"),
        ("len(passes), 32", "len(passes)", "Warp w has"),
        (" + 31) //", ") //", "round up"),
        (" + 31) //", ") /", "Half a warp"),
        (" + 31) //", " + 32) //", "left over"),
        ("sum(passes)", "len(passes)", "Only those that passed"),
        ("in_place, compacted", "compacted, in_place", "other order"),
    ],
    "what_is_left": [
        ("busy.items()]", "busy.items() if unit in removed]", "does not touch is still a bound"),
        ("share * (1 - removed.get(unit, 0))", "share - removed.get(unit, 0)", "so multiply"),
        ("(1 - removed.get(unit, 0))", "removed.get(unit, 0)", "the share that goes"),
        ("(1 - removed.get(unit, 0))", "removed.get(unit, 1)", "the share that goes"),
        ("removed.get(unit, 0)", "removed.get(unit, 1)", "does not touch is still a bound"),
        ("removed.get(unit, 0)", "removed[unit]", "KeyError"),
        ("max(left) / max(", "sum(left) / sum(", "times do not add"),
        ("max(left)", "min(left)", "not for the idlest"),
        (" / max(busy.values())", "", "need not be at 100%"),
        ("1 - max(left)", "max(left)", "share that is left"),
        ("1 - max(left) / max(busy.values())", "max(busy.values()) / max(left)", "a speed-up"),
        ("1 - max(left)", "100 - 100 * max(left)", "not a percentage"),
        ("1 - max(left) / max(busy.values())", "max(removed.values())", "take the busiest"),
    ],
    "swap_the_arrays": [
        ("(first * swapped) ** 0.5", "(first + swapped) / 2", "geometric mean"),
        (" ** 0.5", "", "square root"),
        (" ** 0.5", " / 2", "not its half"),
        ("first * swapped", "first / swapped", "the arrays' ratio"),
        ("(first * swapped) ** 0.5", "first / swapped", "Dividing cancels the code"),
        ("(first * swapped) ** 0.5", "first", "One measurement alone"),
        ("(first * swapped) ** 0.5", "min(first, swapped)", "flatter"),
        ("** 0.5", "** 0.5 - 1", "1 for no change"),
        ("** 0.5", "** -0.5", "new over old"),
        ("(first * swapped) ** 0.5", "first - swapped", "code × arrays"),
    ],
    "coalescing": [
        ("thread // columns, thread % columns", "thread % columns, thread // columns", "not have"),
        ("thread // columns", "thread / columns", "whole numbers"),
        ("thread // columns", "0", "No thread takes"),
    ],
}


def exercise_of(lesson):
    """Its name, its solution, and a function that checks any code for it."""
    notebook = NOTEBOOKS[lesson]
    (blank,), (solution,) = tagged(notebook, "exercise"), tagged(notebook, "solution")
    first = next(cell.source for cell in notebook.cells if cell.cell_type == "code")
    call = blank.source.splitlines()[-1]

    def checked(code):
        names = {}
        exec("\n".join([first.replace("lessons.start()", "None"), blank.source, code]), names)
        return eval(call, names)

    code = re.search(r"```python\n(.*?)```", solution.source, re.DOTALL)[1]
    return re.search(r'check\("(\w+)"', call)[1], code, checked


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_solution_passes_and_the_blank_and_each_mistake_get_advice(lesson):
    name, solution, checked = exercise_of(lesson)
    assert checked(solution).passed
    assert not checked("").passed
    assert MISTAKES[name]
    for right, wrong, advice in MISTAKES[name]:
        assert right in solution
        feedback = checked(solution.replace(right, wrong))
        assert not feedback.passed, wrong
        assert advice in feedback.text, wrong


def test_every_exercise_is_in_one_lesson():
    modules = [module.name for module in pkgutil.iter_modules(exercises.__path__)]
    assert sorted(exercise_of(lesson)[0] for lesson in LESSONS) == sorted(modules)


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize("returned", [float("nan"), "<b>", [1, [2]], {}, (..., ...), 1j, True, 0])
def test_no_nonsense_passes_or_raises(name, returned):
    feedback = check(name, lambda *arguments: returned)
    assert not feedback
    assert feedback._repr_html_().count("<b>") == 1


def test_a_students_exception_is_advice_and_an_unknown_exercise_is_an_error():
    assert "ZeroDivisionError" in check("coalescing", lambda thread, *_: 1 / thread).text
    assert "without calling it" in check("coalescing", 3).text
    with pytest.raises(wd.WarpdeltaError, match="choose from"):
        check("missing", print)
