"""A stand-in for the part of CuPy that the driver uses. It runs the real kernels through g++."""

import ctypes
import hashlib
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np

SHIM = Path(__file__).with_name("host_cuda.h")


class HostLaunch(ctypes.Structure):
    _fields_ = (
        ("blocks", ctypes.c_uint),
        ("block", ctypes.c_uint * 2),
        ("backwards", ctypes.c_int),
        ("argument_count", ctypes.c_size_t),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("sizes", ctypes.POINTER(ctypes.c_size_t)),
    )


class HostArray:
    """A device array. It has no arithmetic, so the driver cannot launch CuPy's kernels unseen."""

    def __init__(self, values, cupy):
        self._values, self._cupy = values, cupy
        self.data = SimpleNamespace(ptr=values.ctypes.data, memset_async=self._memset)

    def _memset(self, value, size):
        assert size <= self._values.nbytes
        address, cupy = self.data.ptr, self._cupy

        def work():
            cupy.log.append(("memset", size))
            ctypes.memset(address, value, size)

        cupy.submit(work)

    def __getitem__(self, place):
        assert place.step is None
        assert place.stop <= len(self._values)
        return HostArray(self._values[place], self._cupy)

    def get(self):
        self._cupy.log.append(("read", self._values.nbytes))
        return self._values.copy()


class HostStream:
    """Enough to capture a graph: the kernels and memsets, with their arguments as they were."""

    def __init__(self, cupy):
        self._cupy = cupy

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def begin_capture(self):
        self._cupy.captured = []

    def end_capture(self):
        work, self._cupy.captured = self._cupy.captured, None
        self._cupy.log.append(("capture", len(work)))
        return SimpleNamespace(launch=lambda: [self._cupy.submit(step) for step in work])


class HostCupy:
    """`log` lists what the driver did. `backwards` reverses the order in which threads run."""

    def __init__(self, compiler, folder):
        self._compiler, self._folder = compiler, folder
        self.log = []
        self.backwards = False
        self.captured = None
        self.attributes = {"MultiProcessorCount": 10, "MaxThreadsPerMultiProcessor": 1536}
        self.grids = {}
        self.passed = {}
        self.cuda = SimpleNamespace(
            nvtx=SimpleNamespace(
                RangePush=lambda name: self.log.append(("push", name)),
                RangePop=lambda: self.log.append(("pop", None)),
            ),
            runtime=SimpleNamespace(getDeviceCount=lambda: 1),
            Device=lambda: SimpleNamespace(id=0, attributes=self.attributes),
            driver=SimpleNamespace(occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: 3),
            Stream=lambda non_blocking: HostStream(self),
        )

    def submit(self, work):
        if self.captured is None:
            work()
        else:
            self.captured.append(work)

    def asarray(self, values, *, blocking):
        self.log.append(("upload", values.nbytes))
        return HostArray(values.copy(), self)

    def empty(self, size, dtype):
        # Pool memory is dirty. This pattern is a NaN, and an index far out of bounds.
        return HostArray(np.full(size, 0x7FC0_0000, dtype), self)

    def RawModule(self, *, code, options):
        # Cached by code and options alone, as CuPy does it.
        library = self._folder / f"{hashlib.sha256(repr((code, options)).encode()).hexdigest()}.so"
        if not library.exists():
            flags = ["-O2", "-ffp-contract=off", "-Wall", "-Wdouble-promotion", "-Werror"]
            flags += [option for option in options if option.startswith(("-D", "--std"))]
            command = [self._compiler, *flags, "-include", SHIM, "-xc++", "-"]
            seen = subprocess.run(
                [*command, "-E"], input=code, text=True, check=True, stdout=subprocess.PIPE
            )
            names = re.findall(r'extern "C"\s+void\s+(\w+)\(', seen.stdout)
            exports = "".join(f"\nEXPORT({name})" for name in names)
            command += ["-shared", "-fPIC", "-o", library]
            subprocess.run(command, input=code + exports, text=True, check=True)
        loaded = ctypes.CDLL(str(library))
        return SimpleNamespace(get_function=lambda name: self._kernel(loaded, name))

    def _kernel(self, library, name):
        function = getattr(library, f"launch_{name}")
        function.restype = ctypes.c_bool

        def launch(grid, block, arguments):
            assert all(isinstance(part, tuple) for part in (grid, block, arguments))
            # As in CuPy, a Python number takes 64 bits and an array of one element goes by value.
            values = [
                np.array(np.uint64(a.data.ptr) if isinstance(a, HostArray) else a)
                for a in arguments
            ]
            assert all(value.size == 1 for value in values)
            self.submit(lambda: run(grid, block, values))

        def run(grid, block, values):
            count = len(values)
            self.grids[name] = grid
            self.passed[name] = [value.tobytes() for value in values]
            pointers = (ctypes.c_void_p * count)(*(value.ctypes.data for value in values))
            sizes = (ctypes.c_size_t * count)(*(value.nbytes for value in values))
            self.log.append(("kernel", name))
            request = HostLaunch(*grid, block, self.backwards, count, pointers, sizes)
            assert function(ctypes.byref(request)), f"the arguments do not fit {name}"

        launch.kernel = SimpleNamespace(ptr=0)
        return launch
