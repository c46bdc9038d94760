"""There is one thread. A pool of threads runs each task as it is submitted, and all else is refused."""

from __future__ import annotations

import _tellin

# `threading` is imported by many programs, which should not pay for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def adapt_threading(threading: Any) -> None:
    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        message = "python3: threads are not supported; concurrent.futures.ThreadPoolExecutor, asyncio and subprocess are"
        raise RuntimeError(_tellin.unsupported(message))

    threading._start_joinable_thread = refuse


def adapt_executor(module: Any) -> None:
    def work(executor: Any) -> None:
        """Takes the place of starting a worker. `submit` calls it with two locks held, which a task may need."""
        locks = executor._shutdown_lock, module._global_shutdown_lock
        for lock in locks:
            lock.release()
        try:
            initializer, executor._initializer = executor._initializer, None
            try:
                if initializer is not None:
                    initializer(*executor._initargs)
            except BaseException:
                module._base.LOGGER.critical("Exception in initializer:", exc_info=True)
                executor._initializer_failed()
            else:
                import contextvars

                contextvars.Context().run(_apart_from_event_loop, executor._work_queue.get_nowait().run)
        finally:
            for lock in locks:
                lock.acquire()

    module.ThreadPoolExecutor._adjust_thread_count = work


def _apart_from_event_loop(task: Any) -> None:
    """In a thread of its own, a task would find no running loop, and could start one."""
    import sys

    events = sys.modules.get("asyncio.events")
    if events is None:
        task()
        return
    loop = events._get_running_loop()
    events._set_running_loop(None)
    try:
        task()
    finally:
        events._set_running_loop(loop)


def adapt_multiprocessing(context: Any) -> None:
    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        message = "python3: multiprocessing is not supported; subprocess and concurrent.futures.ThreadPoolExecutor are"
        raise NotImplementedError(_tellin.unsupported(message))

    for name in (
        "Array", "Barrier", "BoundedSemaphore", "Condition", "Event", "JoinableQueue", "Lock", "Manager", "Pipe", "Pool",
        "Queue", "RLock", "RawArray", "RawValue", "Semaphore", "SimpleQueue", "Value",
    ):  # fmt: skip
        setattr(context.BaseContext, name, refuse)
    for process in (context.Process, context.ForkProcess, context.SpawnProcess, context.ForkServerProcess):
        process._Popen = refuse
