"""Made-up profiles with known answers, and ways to look into a report."""

import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

import warpdelta as wd

CODE = """\
__device__ float angle(const Hit& hit) {
    return atan2f(hit.y, hit.x);
}
__global__ void link(const Hit* hits, float* out) {
    out[threadIdx.x] = secret_factor * angle(hits[threadIdx.x]);
}"""
LINK, SORT, COUNT = "link(Hit const*, float*)", "void sort<256>(int*)", "count"
KERNELS = (LINK, SORT, COUNT)


def made_profile(label, times, *, kernels=KERNELS, family="per_issue_active", rounds=30, **meta):
    """Each round launches every kernel once. Only the first has stalls, lines and metrics."""
    rng = np.random.default_rng(sum(times))
    durations = (np.array(times) * rng.normal(1, 0.002, (rounds, len(times)))).round()
    starts = 10**7 * np.arange(rounds)[:, None] + (durations + 5000).cumsum(axis=1) - durations
    of_round = np.repeat(np.arange(rounds), len(times))
    launches = pd.DataFrame(
        {
            "kernel": list(kernels) * rounds,
            "start_ns": starts.ravel(),
            "duration_ns": durations.ravel(),
            "round": of_round,
            "range_call": of_round,
            "stream": 7,
        }
    )
    first, last = starts[:, 0], starts[:, -1] + durations[:, -1]
    calls = pd.DataFrame({"range": "event", "gpu_start_ns": first, "gpu_end_ns": last})
    calls = calls.assign(host_start_ns=first - 4000, host_end_ns=last + 900)
    waiting = max(times[0] - 50_000, 0)
    file = "/home/alice/project/link.cu"
    code = list(enumerate(CODE.splitlines(), 1))
    hot = {2: waiting / 10, 5: 5000}
    total = sum(hot.values())
    lines = [
        {
            "line": n,
            "source": code[n - 1][1],
            "samples": count,
            "share": count / total,
            "wait": count,
        }
        for n, count in hot.items()
    ]
    cycles = pd.Series({"wait": waiting, "long_scoreboard": 40_000, "selected": 10_000})
    stalls = {
        "warp_cycles": cycles,
        "share": cycles / cycles.sum(),
        "per_instruction": cycles / 1e4,
    }
    metrics = [
        ("l1tex__hits.sum", times[0], "sector"),
        ("sm__throughput.avg.pct_of_peak_sustained_elapsed", 80.0, "%"),
    ]
    own = {"kernel": kernels[0]}
    return wd.Profile(
        meta={"label": label, "device": "Test GPU", "timer": "cupti", "interleave_id": "x"} | meta,
        launches=launches,
        range_calls=calls.assign(range_call=calls.index, round=calls.index),
        stalls=pd.DataFrame(stalls).reset_index(names="reason").assign(family=family, **own),
        lines=pd.DataFrame(lines).assign(file=file, instructions=64, **own),
        sources=pd.DataFrame(code, columns=["line", "source"]).assign(file=file),
        sass=pd.DataFrame(
            {"line": list(hot), "samples": hot.values(), "instruction": ["MUFU.RCP R1", "STG.E R2"]}
        ).assign(address=[0, 16], file=file, **own),
        metrics=pd.DataFrame(metrics, columns=["metric", "value", "unit"]).assign(**own),
        outputs=pd.DataFrame([{"name": "tracks", "count": 9, "ordered_digest": "d"}]),
    )


def made_comparison(labels=("old", "new", "newer"), **options):
    """`new` halves the first kernel. `newer` also moves a little cost to the second."""
    times = ([200_000, 50_000, 9000], [100_000, 50_000, 9000], [90_000, 55_000, 9000])
    pairs = zip(labels, times, strict=False)
    return wd.compare(*(made_profile(label, time, **options) for label, time in pairs))


def panels(html):
    """Key -> HTML of each panel that a report holds packed."""
    store = json.loads(re.search(r"data-store>(.*?)</script>", html, re.DOTALL)[1])
    blobs = [json.loads(zlib.decompress(base64.b64decode(blob))) for blob in store["blobs"]]
    return {key: blobs[blob][place] for key, (blob, place) in store["places"].items()}


def everything_in(html):
    """A report's own text, packed or not, without plotly.js."""
    body = html[: html.index('<script type="application/json" data-store>')]
    texts = dict.fromkeys(panels(html).values())
    # JSON spells what is not ASCII in escapes, which would hide it from a search.
    plain = (
        json.dumps(json.loads(text), ensure_ascii=False) if text.startswith(("{", "[")) else text
        for text in texts
    )
    return "\n".join([body, *plain])


def made_rates(passed=(40, 80, 90), rate="efficiency", variable="pT"):
    """The whole sample, three bins of 100 that widen, and two bins of another variable."""
    return pd.DataFrame(
        {
            "rate": rate,
            "variable": [None, variable, variable, variable, "eta", "eta"],
            "low": [None, 0.5, 2, 8, -2, 0],
            "high": [None, 2, 8, 32, 0, 2],
            "passed": [sum(passed), *passed, 100, sum(passed) - 100],
            "total": [300, 100, 100, 100, 150, 150],
        }
    )


def made_counters(pressure, capacity, counter="swap"):
    return pd.DataFrame(
        {
            "counter": counter,
            "reason": ["end of event", None, "pressure"],
            "count": [1200, 1200 + pressure // 2, pressure],
            "by_design": [True, None, False],
            "setting": [None, None, "capacity"],
            "value": [None, None, capacity],
            "advice": [None, None, "Raise capacity." if pressure else None],
        }
    )


def with_tables(name, *tables):
    """The made comparison, with one table for each profile."""
    profiles = made_comparison().profiles.values()
    return wd.compare(*(replace(p, **{name: t}) for p, t in zip(profiles, tables, strict=False)))


def with_other_results(profile):
    return replace(profile, outputs=profile.outputs.assign(ordered_digest="other"))


def made_ladder():
    """`lost` is slower than the step before, `fused` drops a kernel, and `wrong` is the fastest."""
    steps = {"base": 200, "first": 150, "lost": 170, "fused": 120, "best": 60, "wrong": 30}
    profiles = {
        label: made_profile(label, [time * 1000 + 50_000, 40_000, 10_000])
        for label, time in steps.items()
    }
    profiles["fused"] = made_profile("fused", [170_000, 40_000], kernels=KERNELS[:2])
    profiles["wrong"] = with_other_results(profiles["wrong"])
    return wd.compare(*profiles.values())
