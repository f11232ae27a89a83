"""Who launched a kernel: its operator, and the line of the user's own code."""

import re
import sys

import pandas as pd

from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import INT, ORIGIN, TEXT, Columns, conform
from warpdelta.model.snapshot import remembered

ORIGINS: Columns = {
    "kernel": TEXT,
    "operator": TEXT,
    "file": TEXT,
    "line": INT,
    "source": TEXT,
    "launches": INT,
    "total_ns": INT,
}

# PyTorch's traces cut the folders of sys.path off each file, so a package is known only by name.
_PACKAGES = re.compile(
    r"torch(?:vision|audio|ao|metrics|_geometric)?|functorch|triton|cupyx?|numba(?:_cuda)?|cuda"
    r"|numpy|scipy|einops|transformers|diffusers|timm|accelerate|peft|trl|deepspeed|megatron|apex"
    r"|(?:pytorch_)?lightning(?:_fabric)?|flash_attn|flashinfer|xformers|transformer_engine|aiter"
    r"|bitsandbytes|liger_kernel|vllm|sglang|tqdm|typing_extensions|IPython|ipykernel(?:_launcher)?"
    r"|traitlets|tornado|_?pytest|pluggy|nvtx|warpdelta"
)
# Names in the standard library that people also give their scripts.
_STANDARD = sys.stdlib_module_names - {"profile", "trace", "code", "select", "parser"}
_INSTALLED_OR_GENERATED = re.compile(
    r"(?:^|/)(?:site-packages|dist-packages|lib/python3[\d.t]*|torchinductor_[^/]*)/"
    r"|(?:^|/)\w\w/c[a-z2-7]{51}\.py$"  # a module of torch.compile's, in any cache
    r"|^<(?!ipython-input|stdin|python-input)"
)


def is_library(file: str) -> bool:
    """Whether a Python file, named with forward slashes, is not the user's own code."""
    top = file.partition("/")[0].removesuffix(".py")
    return top in _STANDARD or bool(
        _PACKAGES.fullmatch(top) or _INSTALLED_OR_GENERATED.search(file)
    )


@remembered
def has_origins(profile: ProfileData) -> bool:
    return bool(profile.launches[["operator", "file"]].notna().any(axis=None))


@remembered
def summarise_origins(profile: ProfileData) -> pd.DataFrame:
    """A row for each kernel from each origin, the longest first. The totals are the kernels'."""
    if profile.launches.empty:
        table = profile.kernels[["kernel", "launches", "total_ns"]].dropna(subset="launches")
    else:
        keys = ["kernel", *ORIGIN]
        durations = profile.launches.groupby(keys, observed=True, dropna=False)["duration_ns"]
        table = pd.DataFrame(
            {"launches": durations.size(), "total_ns": durations.sum(min_count=1)}
        ).reset_index()
    return conform(table.sort_values("total_ns", ascending=False, kind="stable"), ORIGINS)
