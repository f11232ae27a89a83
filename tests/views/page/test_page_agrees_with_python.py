"""The page sets two sides' figures together itself. It must show what Python would."""

import html
import math
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

import warpdelta as wd
from analysis.causes.conftest import DATA
from views.page.browsing import pick, show
from warpdelta.analysis.kernels.metrics import compare_metrics
from warpdelta.model.units import format_change, format_count
from warpdelta.views import figures, text
from warpdelta.views.pairs import kernel_names

# A listing's words and styles, without the SASS.
LISTING = """(root) =>
    [...root.querySelectorAll(".functions tbody tr, .jumps button, .legend, .listing *")]
    .filter((part) => !part.matches("pre, details, .stretch, .unfolded, .unfolded > div"))
    .map((part) => `${part.className}: ${part.textContent.replace(/\\s+/g, "")}`)"""
CELLS = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"


def check_kernel(page, result, kernel):
    (pair,) = result._pairs()
    pick(page, Kernel=kernel_names([pair])[kernel])
    show(page, "source")
    cell = "(html) => new DOMParser().parseFromString(html, 'text/html').querySelector('.source')"
    expected = page.evaluate_handle(cell, str(result.source_table(kernel))).evaluate(LISTING)
    page.locator("[data-line]").evaluate_all("(lines) => lines.forEach((own) => (own.open = true))")
    expect(page.locator(".unfolded:empty")).to_have_count(0, timeout=60_000)
    assert page.locator(".source").evaluate(LISTING) == expected

    show(page, "stalls")
    stalls = next(iter(figures.kernel_stalls(pair, kernel)[0].values()))
    assert [row[:4] for row in page.locator(".stalls tbody tr").evaluate_all(CELLS)] == [
        [row.reason, *map(stalls.text, row.values), stalls.change_text(row.change)]
        for row in stalls.rows
    ]

    show(page, "metrics")
    metrics = compare_metrics(*result.profiles.values())
    shown = page.locator(".metrics tbody tr").evaluate_all(CELLS)
    expected = [
        [row.metric, row.unit, *map(text.format_value, (row.before, row.after))]
        for row in metrics[metrics["kernel"] == kernel].itertuples()
    ]
    assert sorted(row[:4] for row in shown) == sorted(expected)
    assert [row[:4] for row in shown[:4]] == expected[:4]


def test_two_candidates_of_the_seeding(seeding, seeding_report, page, opened):
    opened(seeding_report)
    pick(page, Baseline="cached_edges", Candidate="cached_anchor")
    result = wd.compare(seeding.profiles["cached_edges"], seeding.profiles["cached_anchor"])
    for kernel in result._pairs()[0].ranked["kernel"][:2]:
        check_kernel(page, result, kernel)


def test_means_over_several_launches(page, opened):
    result = wd.compare(*sorted((wd.data_folder() / "tuned").glob("*.wdprof"))[-2:])
    (pair,) = result._pairs()
    kernel = pair.kernels[0]
    assert all(side.rows("sampling", kernel).reals("launches") > 1 for side in pair.sides)
    opened(result)
    check_kernel(page, result, kernel)
    show(page, "source")
    sass = page.locator(".opening pre:not(:empty)").first.text_content()
    assert sass in html.unescape(str(result.source_table(kernel)))


def test_edited_source_that_was_sampled_at_another_interval(page, opened):
    old, new = (wd.load(DATA / f"sgemm-{name}.wdprof") for name in ("coalesced", "tiled"))
    interval = 2 * new.sampling["cycles_per_sample"]
    result = wd.compare(old, replace(new, sampling=new.sampling.assign(cycles_per_sample=interval)))
    opened(result)
    check_kernel(page, result, result.timing["kernel"].iloc[0])


def test_figures_are_spelled_alike(page, opened):
    opened(wd.Profile())
    rng = np.random.default_rng(0)
    values = [0, 0.125, 0.25, 0.5, 2.5, 10.5, 12.5, 999.5, 1125, 1e-5, 99999.5, 3e15, math.nan]
    values += [*rng.lognormal(0, 9, 200), *-rng.lognormal(0, 3, 20)]
    for name, spell in {
        "formatCount": format_count,
        "formatValue": text.format_value,
        "formatShare": text.format_share,
        "formatChange": format_change,
        "signedSamples": text.signed_samples,
    }.items():
        own = [value for value in values if not value > 1e12 or name == "formatCount"]
        assert page.evaluate(f"(values) => values.map({name})", own) == list(map(spell, own)), name


def test_a_mean_is_spelled_alike_however_it_was_computed(page, opened):
    opened(wd.Profile())
    spelled = page.evaluate("[...Array(800).keys()].map((n) => formatSamples(n * (1 / 40)))")
    assert spelled == [text.format_samples(n / 40) for n in range(800)]
