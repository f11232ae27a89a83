"""Triton's and Inductor's kernels from their caches, for where CUPTI hands none over."""

import sys
from collections.abc import Iterable
from pathlib import Path

from warpdelta.capture.live import device


def cached_cubins(functions: Iterable[str]) -> list[bytes]:
    """Every build of these functions. The newest is last: equal code may have moved in its file."""
    patterns = [f"*/{name}.cubin" for name in functions if name.isidentifier()]
    paths = [path for folder in _cache_folders() for each in patterns for path in folder.glob(each)]
    return [path.read_bytes() for path in sorted(paths, key=lambda path: path.stat().st_mtime)]


def _cache_folders() -> set[Path]:
    folders = []
    if knobs := sys.modules.get("triton.knobs"):
        folders.append(knobs.cache.dir)
    if inductor := sys.modules.get("torch._inductor.runtime.cache_dir_utils"):
        folders.append(inductor.triton_cache_dir(device.current_device()))
    # Inductor points Triton at its own folder, but earlier kernels lie in Triton's default one.
    return {*map(Path, folders), Path("~/.triton/cache").expanduser()} if folders else set()
