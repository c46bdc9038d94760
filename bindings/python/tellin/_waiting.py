"""Between threads and event loops. asyncio is imported on first use, since it is slow to load."""

from __future__ import annotations

import contextvars
import functools
import os
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Executor

T = TypeVar("T")

# The loop that awaits the call which this thread is making.
_LOOP: contextvars.ContextVar[AbstractEventLoop | None] = contextvars.ContextVar("tellin.loop", default=None)


@functools.cache
def _own_loop() -> AbstractEventLoop:
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tellin-loop", daemon=True).start()
    return loop


@functools.cache
def _threads() -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    # Calls wait for each other's callbacks, so a small pool could deadlock.
    return ThreadPoolExecutor(max_workers=1 << 16, thread_name_prefix="tellin")


os.register_at_fork(after_in_child=_own_loop.cache_clear)
os.register_at_fork(after_in_child=_threads.cache_clear)


def settle(result: T | Awaitable[T]) -> T:
    """What a callback gave. An awaitable runs on the caller's loop, or on one of ours if the caller is not async."""
    if not isinstance(result, Awaitable):
        return result
    import asyncio

    async def wait() -> T:
        _LOOP.set(None)
        return await result

    loop = _LOOP.get() or _own_loop()
    if asyncio._get_running_loop() is loop:
        raise RuntimeError("within an async callback, use AsyncSandbox for a sandbox that has async callbacks")
    return asyncio.run_coroutine_threadsafe(wait(), loop).result()


async def in_thread(work: Callable[[], T], cancel: Callable[[], object] = lambda: None) -> T:
    """If the task is cancelled, `cancel` is called, and the work has ended before that is raised."""
    import asyncio

    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(_LOOP.set, loop)
    future = loop.run_in_executor(_threads(), context.run, work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        cancel()
        await asyncio.wait([future])
        future.exception()
        raise
