"""The little of PyTorch that a recording touches, on the scripted GPU."""

import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace


class ScriptedTorch:
    def __init__(self, gpu, monkeypatch):
        self.gpu, self.emits = gpu, False
        self.held = self.most = 1000
        self.Tensor = type("Tensor", (), {})
        self.cuda = SimpleNamespace(
            is_initialized=lambda: True,
            reset_peak_memory_stats=lambda: setattr(self, "most", self.held),
            memory_allocated=lambda: self.held,
            max_memory_allocated=lambda: self.most,
        )
        self.autograd = SimpleNamespace(
            set_multithreading_enabled=nullcontext, profiler=SimpleNamespace(emit_nvtx=self.emit)
        )
        self.line_maps = {}
        inductor = SimpleNamespace(PyCodeCache=SimpleNamespace(linemaps=self.line_maps))
        monkeypatch.setitem(sys.modules, "torch", self)
        monkeypatch.setitem(sys.modules, "torch._inductor.codecache", inductor)

    @contextmanager
    def emit(self, enabled=True):
        if not enabled:
            yield
            return
        assert not self.emits, "Profiler is already enabled on this thread."
        self.emits = True
        yield
        self.emits = False

    def scope(self, name, sequence=None):
        numbers = "" if sequence is None else f", seq = {sequence}"
        return self.gpu.range(f"{name}{numbers}, op_id = 7") if self.emits else nullcontext()

    def operator(self, name, kernel=None, sequence=None):
        with self.scope(name, sequence):
            if kernel:
                self.gpu.launch(kernel, 10_000)

    def backward_step(self, node, sequence, work):
        with self.scope(f"autograd::engine::evaluate_function: {node}"), self.scope(node, sequence):
            work() if callable(work) else self.operator(*work)

    def allocate(self, size):
        self.held += size
        self.most = max(self.most, self.held)

    def compiled(self, *stacks):
        """A module of Inductor's, which launches a kernel for each stack trace."""
        path = "/cache/torchinductor_me/ab/module.py"
        launches = "".join(f"    launch('fused_{at}', 10_000)\n" for at in range(len(stacks)))
        module = {"launch": self.gpu.launch}
        exec(compile(f"def call():\n{launches}", path, "exec"), module)
        self.line_maps[path] = [range(2, 2 + len(stacks)), stacks]
        return module["call"]
