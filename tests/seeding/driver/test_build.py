import dataclasses
import re
import subprocess

import pytest

import warpdelta as wd
from seeding.nvrtc import kernels_of, nvrtc_compile
from warpdelta.seeding import VARIANTS, constants, source_hash
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.launches import launches


def changed_hashes(before):
    return [variant for variant in VARIANTS if source_hash(variant) != before[variant]]


@pytest.fixture(scope="module")
def hashes():
    return {variant: source_hash(variant) for variant in VARIANTS}


def test_each_variant_has_its_own_hash(hashes):
    assert len(set(hashes.values())) == len(VARIANTS)
    assert all(re.fullmatch("[0-9a-f]{64}", digest) for digest in hashes.values())


def test_hash_ignores_place_comments_and_layout(hashes, edit_kernels):
    edit_kernels("link.cuh", "struct Link {", "/* β */ struct\n\tLink{ // a note\n")
    edit_kernels("chain.cu", "2 * m + 1", "2*m+1")
    edit_kernels("segment.cuh", "\n", "\r\n")
    assert changed_hashes(hashes) == []


def test_hash_follows_only_the_variants_own_code(hashes, edit_kernels):
    edit_kernels("azimuth.cuh", "= phi(position);", "= -phi(position);")
    assert changed_hashes(hashes) == ["cached_edges"]
    edit_kernels("triplet.cuh", "0.53f", "0.54f")
    assert changed_hashes(hashes) == list(VARIANTS)


def test_hash_follows_options_and_launch_shapes(hashes, monkeypatch):
    first, *others = launches()
    for name, changed in [
        ("options", lambda variant, real=build.options: (*real(variant), "--use_fast_math")),
        ("launches", lambda variant: (dataclasses.replace(first, block=(64, 8)), *others)),
        ("launches", lambda variant: (dataclasses.replace(first, blocks=80), *others)),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(build, name, changed)
            assert source_hash("recomputed") != hashes["recomputed"]


def test_broken_source_has_no_hash(edit_kernels):
    edit_kernels("chain.cu", '"triplet.cuh"', '"missing.cuh"')
    with pytest.raises(wd.WarpdeltaError, match="could not be preprocessed"):
        source_hash("recomputed")


def test_an_edit_to_a_header_gets_past_cupys_cache(edit_kernels):
    before = build.entry_source()
    edit_kernels("link.cuh", "28.0f", "29.0f")
    assert build.entry_source() != before


def test_python_and_the_kernels_have_the_same_constants():
    found = dict(
        re.findall(r"float (\w+) = ([\d.]+)f", (build.KERNELS / "geometry.cuh").read_text())
    )
    assert float(found["PT_CUT"]) == constants.PT_CUT
    assert float(found["BEAM_SPOT"]) == constants.LUMINOUS_HALF_LENGTH


def test_headers_compile_for_the_host_on_their_own(program):
    headers = sorted(build.KERNELS.glob("*.cuh"))
    headers.remove(build.KERNELS / "trackml.cuh")  # a kernel, which only chain.cu can include
    headers.remove(build.KERNELS / "duplicates.cuh")  # it needs CUDA's atomics
    for header in headers:
        command = [program("g++"), "-std=c++17", "-DAZIMUTH_CACHE=2", "-fsyntax-only", "-xc++", "-"]
        result = subprocess.run(command, input=f'#include "{header}"', text=True, check=False)
        assert result.returncode == 0, header.name
    assert headers


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_compiles_cleanly(variant, arch):
    ptx, log = nvrtc_compile(build.entry_source(), build.options(variant), arch)
    assert "warning" not in log
    assert set(kernels_of(ptx)) == {launch.kernel for launch in launches()}
    assert f'"{build.KERNELS / "link.cuh"}"' in ptx, "a profiler needs the real path of each line"
    used = dict(re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", log, re.DOTALL))
    for launch in launches():
        assert int(used[launch.kernel]) * launch.block[0] * launch.block[1] <= 65_536


@pytest.mark.parametrize(
    ("variant", "detector", "arch"),
    [
        ("tuned", "built_in", "sm_80"),
        ("tuned", "trackml", "sm_90"),
        ("flat_lists", "built_in", "sm_90"),
        ("packed_anchors", "built_in", "sm_90"),
    ],
)
def test_the_ladder_compiles_cleanly(variant, detector, arch):
    """Together these compile each step that uses warps or shared memory, both on and off."""
    ptx, log = nvrtc_compile(build.entry_source(), build.options(variant, detector), arch)
    assert "warning" not in log
    assert set(kernels_of(ptx)) == {launch.kernel for launch in launches(variant, detector)}


def test_caches_remove_atan2_from_the_compiled_kernels():
    # Each expansion of atan2f holds this constant once: 3 pi / 4, its answer for (inf, -inf).
    def count(ptx):
        return ptx.count("0f4016CBE4")

    probe = 'extern "C" __global__ void probe(float* a) { a[0] = atan2f(a[1], a[2]); }'
    assert count(nvrtc_compile(probe, build.options("recomputed"), "sm_90")[0]) == 1

    def expansions(kernel):
        builds = (nvrtc_compile(build.entry_source(), build.options(v), "sm_90") for v in VARIANTS)
        return [count(kernels_of(ptx)[kernel]) for ptx, _ in builds]

    for kernel in ("create_segments", "create_triplets", "create_quintuplets"):
        recomputed, cached_anchor, cached_edges = expansions(kernel)
        assert recomputed > cached_anchor > cached_edges > 0, kernel
    recomputed, cached_anchor, cached_edges = expansions("create_mini_doublets")
    assert 0 < recomputed <= cached_anchor < cached_edges
