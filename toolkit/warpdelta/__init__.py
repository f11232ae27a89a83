"""I changed a kernel. Is it faster, by how much, why, and is the result the same?"""

from warpdelta.api.comparison import Comparison, compare
from warpdelta.api.compiling import compile
from warpdelta.api.examples import data_folder, example
from warpdelta.api.live import measure, record
from warpdelta.api.profile import Profile, load
from warpdelta.capture.nvtx_injection import reserve_nvtx as _reserve_nvtx
from warpdelta.model.errors import WarpdeltaError
from warpdelta.model.occupancy import occupancy

__all__ = [
    "Comparison",
    "Profile",
    "WarpdeltaError",
    "compare",
    "compile",
    "data_folder",
    "example",
    "load",
    "measure",
    "occupancy",
    "record",
]

_reserve_nvtx()
