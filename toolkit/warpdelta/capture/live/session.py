"""One live recording: the tracer, and what is known of the GPU that it watched."""

import datetime
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from warpdelta.capture.live import device
from warpdelta.capture.live.arguments import Watcher, noting_stack_frames, watching_arguments
from warpdelta.capture.live.conditions import Conditions, gpu_limits, watching_conditions
from warpdelta.capture.live.cupti_tracer import CuptiTracer, tracing
from warpdelta.capture.live.pytorch import backward_threads, noting_record_functions
from warpdelta.capture.live.records import Records
from warpdelta.model.profile_data import Meta
from warpdelta.model.timers import Timer


@dataclass(frozen=True)
class Session:
    tracer: CuptiTracer
    conditions: Conditions

    def watching_arguments(self) -> AbstractContextManager[Watcher | None]:
        return watching_arguments()

    def noting_stack_frames(self) -> AbstractContextManager[None]:
        """For calls that are not timed: it slows each launch on the host."""
        return noting_stack_frames(self.tracer.collect().stack_frames)

    def limits(self) -> dict[str, int]:
        """The parameters that say what this GPU can do."""
        return gpu_limits(self.conditions.cores())

    def finish(self) -> tuple[Records, Meta]:
        self.conditions.look()
        records = self.tracer.collect()
        records.backward_threads = backward_threads()
        gpu = records.kernels[0].device if records.kernels else device.current_device()
        notes = [*self.tracer.notes, *self.conditions.notes()]
        if records.dropped:
            notes.append(
                f"CUPTI dropped {records.dropped:,} records, so launches are missing and totals "
                "are too low. Record less at a time."
            )
        return records, Meta(
            device=device.device_name(gpu),
            arch=device.device_arch(gpu),
            timer=Timer.CUPTI,
            tools=device.tool_versions(),
            recorded=datetime.date.today().isoformat(),
            notes=notes,
        )


@contextmanager
def live_session() -> Iterator[Session]:
    with tracing() as tracer, watching_conditions() as conditions:
        _use_system_thread_ids()
        tracer.enabled.enter_context(noting_record_functions(tracer.collect(), tracer.now))
        yield Session(tracer, conditions)


def _use_system_thread_ids() -> None:
    """In place of pthread's, by which neither Python nor the system knows a foreign thread."""
    from cupti import cupti

    cupti.set_thread_id_type(cupti.ActivityThreadIdType.SYSTEM)
