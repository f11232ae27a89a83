import re

import pytest

import warpdelta as wd
from builders import noisy, profile
from views.reading import SUMMARIES, summary_text
from warpdelta.analysis.causes.cause import CAUSES
from warpdelta.views.renderers.terminal import as_text
from warpdelta.views.steps import standings
from warpdelta.views.summary.ladder import ladder_table
from warpdelta.views.summary.outline import summarise


def variant(label, ns, **resources):
    tables = {"resources": {"kernel": ["k"], **resources}} if resources else None
    return profile(label, together="x", k=noisy(ns, 20), tables=tables)


@pytest.fixture(scope="module")
def tuning():
    times = {16: 2e5, 32: 1.5e5, 64: 1e5, 96: 1.001e5, 128: 1.2e5, 256: 3e5}
    return wd.compare(
        *(
            variant(f"BLOCK_M={size},BLOCK_N=64", ns, registers=size, spill_store_bytes=size // 32)
            for size, ns in times.items()
        )
    )


@pytest.mark.parametrize("kind", SUMMARIES)
def test_many_are_ranked_with_their_registers_and_spills(tuning, kind):
    text = summary_text(tuning, kind)
    rows = re.findall(r"(best )?\d BLOCK_M=(\d+),BLOCK_N=64 \d.*? (\d+) (\d) B", text)
    assert sorted(int(size) for mark, size, *_ in rows[:2] if mark) == [64, 96]
    assert rows[2:] == [("", str(size), str(size), str(size // 32)) for size in (128, 32, 16, 256)]
    assert re.search(r"BLOCK_M=256,BLOCK_N=64 [^B]*slower vs #3", text)
    assert f"is {tuning.best[0]}. It ties with {tuning.best[1]}." in text


@pytest.mark.parametrize("width", [80, 100, 120])
def test_no_column_falls_off_a_narrow_terminal(tuning, width):
    table = as_text(summarise(tuning._pairs()), width).partition("\n\n")[0]
    assert max(map(len, table.splitlines())) <= width
    assert re.search(r"256 +8 B$", table, re.MULTILINE)


@pytest.mark.parametrize("kind", SUMMARIES)
def test_a_step_that_lost_shows_in_a_short_ladder(kind):
    result = wd.compare(variant("base", 2e5), variant("first", 1e5), variant("lost", 1.5e5))
    steps = re.findall(r"Against the step before, (.*?r)\.", summary_text(result, kind))
    assert len(steps) == 1
    assert re.fullmatch(r"first: \+(49|50)\.\d% in GPU time, slower", steps[0])


def test_a_variants_first_cause_is_that_of_its_profile():
    result = wd.example("seeding")
    causes = {row.label: row.cause.cause for row in standings(result._pairs())}
    assert causes == {label: own.causes["cause"][0] for label, own in result.profiles.items()}


def test_a_first_cause_is_told_in_words():
    pairs = wd.example("seeding")._pairs()
    (table,) = ladder_table(standings(pairs), [])
    cells = dict(zip((column.title for column in table.columns), table.by_column(), strict=True))
    told = [cell.text for cell in cells["First cause"]]
    assert told == [CAUSES[row.cause.cause].words for row in standings(pairs)]
