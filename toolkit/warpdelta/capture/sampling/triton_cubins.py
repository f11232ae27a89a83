"""Triton's and Inductor's kernels from their caches, for where CUPTI hands none over."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from warpdelta.capture.live import device


def cached_cubins(functions: Iterable[str]) -> Iterator[bytes]:
    """Every build of these functions. Their checksums tell which one ran."""
    names = [name for name in functions if name.isidentifier()]
    for folder in _cache_folders():
        for name in names:
            yield from map(Path.read_bytes, folder.glob(f"*/{name}.cubin"))


def _cache_folders() -> set[Path]:
    folders = []
    if knobs := sys.modules.get("triton.knobs"):
        folders.append(knobs.cache.dir)
    if inductor := sys.modules.get("torch._inductor.runtime.cache_dir_utils"):
        folders.append(inductor.triton_cache_dir(device.current_device()))
    # Inductor points Triton at its own folder, but earlier kernels lie in Triton's default one.
    return {*map(Path, folders), Path("~/.triton/cache").expanduser()} if folders else set()
