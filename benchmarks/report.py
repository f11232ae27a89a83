"""How long a report takes to write, and how quickly its page responds.

    python benchmarks/report.py [large] [ladder]

`large` is two generated Nsight Systems exports, each of 500 kernels and 1,000,000 launches.
`ladder` sets 18 variants of wd.example("tuned"), and all, beside the 3 of wd.example("seeding").
"""

import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

import warpdelta as wd

KERNELS, LAUNCHES = 500, 1_000_000
MOST_BYTES, MOST_TIMES_LOADING = 10_000_000, 2
MOST_TIMES_THREE, MOST_SECONDS_TO_OPEN, MOST_MILLISECONDS_TO_DRAW = 2.5, 1, 100
TARGET_VARIANTS = 18  # may take MOST_TIMES_THREE: the ladder's first 17 and its last
REPEATS = 3

# From the choice of a kernel or a side until the frame that shows it.
# Plots outside the window are drawn after that.
SWITCH = """async ([field, value]) => {
    const root = document.querySelector(".wd"), picker = root.querySelector(`[data-pick=${field}]`);
    await new Promise((done) => setTimeout(done, 600));  // as a reader would, between two choices
    const start = performance.now();
    picker.value = value;
    picker.dispatchEvent(new Event("input", { bubbles: true }));
    do await new Promise(requestAnimationFrame); while (root.ariaBusy === "true");
    await new Promise((done) => setTimeout(done));
    return performance.now() - start;
}"""


def write_export(path, seed):
    """Every kernel once a step, on four streams, with an NVTX range around each step."""
    rng = np.random.default_rng(seed)
    typical = np.random.default_rng(0).lognormal(9.5, 1, KERNELS) * rng.uniform(0.9, 1.1, KERNELS)
    index = np.arange(LAUNCHES)
    kernel = index % KERNELS
    duration = (typical[kernel] * rng.lognormal(0, 0.03, LAUNCHES)).astype(int)
    end = 10**6 + np.cumsum(duration + rng.integers(800, 4000, LAUNCHES))
    start, process = end - duration, 77 << 24
    arguments = ", ".join(f"library::detail::Policy{n}<float, {n}>" for n in range(8))
    names = [(n, f"void library::stage_{n}<{arguments}>(float*, int)") for n in range(KERNELS)]
    steps = np.column_stack([start[::KERNELS] - 600, start[KERNELS - 1 :: KERNELS]])
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, demangledName,
                streamId, deviceId, globalPid, gridX, gridY, gridZ, blockX, blockY, blockZ);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, correlationId, globalTid);
            CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, domainId);"""
        )
        database.executemany("INSERT INTO StringIds VALUES (?, ?)", names)
        database.executemany(
            "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL "
            f"VALUES (?, ?, ?, ?, ?, 0, {process}, 64, 1, 1, 256, 1, 1)",
            np.column_stack([start, end, index, kernel, 7 + kernel % 4]).tolist(),
        )
        database.executemany(
            f"INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, {process + 1})",
            np.column_stack([start - 500, start - 100, index]).tolist(),
        )
        database.executemany(
            f"INSERT INTO NVTX_EVENTS VALUES (?, ?, 59, 'step', {process + 1}, 0)", steps.tolist()
        )


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def switch_times(report, field, values):
    """Tab -> median milliseconds to draw a change. The explorer runs this same page."""
    from playwright.sync_api import sync_playwright

    times = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for tab in ("summary", "timing", "stalls", "source", "metrics"):
            page = browser.new_page()  # so that nothing has been unpacked yet
            page.goto(f"{report.as_uri()}#tab={tab}")
            page.wait_for_selector(".wd[aria-busy=false]")
            times[tab] = statistics.median(page.evaluate(SWITCH, [field, n]) for n in values)
            page.close()
    return times


def draws_quickly(what, report, field, values):
    if not shutil.which("chromium"):
        print(f"changing {what}: not measured, since there is no chromium")
        return False
    times = switch_times(report, field, values)
    print(f"changing {what}: " + ", ".join(f"{tab} {ms:.0f} ms" for tab, ms in times.items()))
    return max(times.values()) <= MOST_MILLISECONDS_TO_DRAW


def large(folder):
    """Target -> whether it was met."""
    files = [folder / "before.sqlite", folder / "after.sqlite"]
    for seed, file in enumerate(files, 1):
        write_export(file, seed)
    profiles, loading = timed(lambda: [wd.load(file) for file in files])
    result, comparing = timed(lambda: wd.compare(*profiles))
    report = folder / "large.html"
    html, writing = timed(lambda: result.to_html(report))
    size = report.stat().st_size
    print(f"loading {loading:.2f} s, comparing {comparing:.2f} s, report {writing:.2f} s")
    print(f"report: {writing / loading:.2f} times the loading, {size / 1e6:.2f} MB")
    saved = [folder / "before.wdprof", folder / "after.wdprof"]
    for profile, file in zip(profiles, saved, strict=True):
        profile.save(file)
    print(f"opening both as saved profiles: {timed(lambda: [*map(wd.load, saved)])[1]:.2f} s")
    return {
        "writing a large report": writing <= MOST_TIMES_LOADING * loading,
        "its size": size < MOST_BYTES and "Thinned" in html,
        "changing its kernel": draws_quickly(
            "the kernel, large run", report, "kernel", range(1, 6)
        ),
    }


def first_report(name, variants, report):
    """Seconds to open an example, to compare its first variants and its last, and to write that."""
    wd.example("counters").to_html()  # for the imports
    example, opening = timed(lambda: wd.example(name))
    *steps, last = example.profiles.values()
    result, comparing = timed(lambda: wd.compare(*steps[: variants - 1], last))
    return opening, comparing, timed(lambda: result.to_html(report))[1]


def ladder(folder):
    whole = len(wd.example("tuned").profiles)
    examples = {3: "seeding", TARGET_VARIANTS: "tuned", whole: "tuned"}
    reports = {variants: folder / f"{variants}.html" for variants in examples}
    # Each in a new process, since variants share their SASS and source, which are read only once.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        runs = [
            [
                fresh.submit(first_report, name, n, reports[n]).result()
                for n, name in examples.items()
            ]
            for _ in range(REPEATS)
        ]
    opening, comparing, writing = (
        dict(zip(examples, own, strict=True)) for own in np.median(runs, axis=0).T
    )
    print(f"opening 3 variants {opening[3]:.2f} s, and the ladder's {whole} {opening[whole]:.2f} s")
    for n, report in reports.items():
        print(
            f"{n} variants: comparing {comparing[n]:.2f} s, report {writing[n]:.1f} s, "
            f"{writing[n] / writing[3]:.1f} times that of 3, {report.stat().st_size / 1e6:.1f} MB"
        )
    report = reports[whole]
    return {
        f"writing {TARGET_VARIANTS} variants": writing[TARGET_VARIANTS]
        <= MOST_TIMES_THREE * writing[3],
        "opening the ladder": opening[whole] <= MOST_SECONDS_TO_OPEN,
        "changing the kernel": draws_quickly("the kernel, ladder", report, "kernel", range(1, 6)),
        "changing a side": draws_quickly("a side, ladder", report, "before", range(2, 17, 3)),
    }


def main(folder, parts):
    met = {}
    for part in parts or ("large", "ladder"):
        met |= {"large": large, "ladder": ladder}[part](folder)
    missed = [target for target, was_met in met.items() if not was_met]
    print(f"TARGETS MISSED: {'; '.join(missed)}" if missed else "targets met")
    return not missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), sys.argv[1:]) else 1)
