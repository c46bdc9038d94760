"""Runs many tasks from one base state, on Ray."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import ray
from tqdm.auto import tqdm

from . import Options, Sandbox

Task = str | Callable[[Sandbox], Any]

# How many tasks are given to Ray at once, so that a long batch costs it no more memory than a short one.
_WINDOW = 2048
# A worker's last base, by the id of its state.
_bases: dict[str, Sandbox] = {}


def _perform(held: list[Any], task: Task) -> Any:
    """The reference is in a list so that Ray passes it as it is, and only a worker's first task fetches the state."""
    key = held[0].hex()
    if key not in _bases:
        state, options = ray.get(held[0])
        base = Sandbox(**options)
        base.import_state(state)
        _bases.clear()
        _bases[key] = base
    with _bases[key].fork() as sandbox:
        return sandbox.run(task) if isinstance(task, str) else task(sandbox)


def run(
    base: Sandbox | bytes,
    tasks: Iterable[Task],
    *,
    options: Options | None = None,
    address: str | None = None,
    retries: int = 3,
    progress: bool = True,
    return_exceptions: bool = False,
) -> list[Any]:
    """Gives one result for each task, in order: a script's `Outcome`, or what a function of the sandbox returns.

    Each task has a fresh fork of `base`, a sandbox or its exported state, which travels once to each node. Grants do
    not travel with it: `options` are those of the workers' sandboxes. A task whose worker dies runs again, up to
    `retries` times, so what it does outside its sandbox may happen twice. An exception ends the batch, unless
    `return_exceptions` makes it that task's result.

    It uses the Ray that this process has joined. Otherwise it joins `address`, or starts a local one, for this batch.
    """
    if isinstance(tasks, str):
        raise TypeError("tasks must be a list, and not one string")
    state, batch = base if isinstance(base, bytes) else base.export_state(), list(tasks)
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            ray.init(address=address or "local")
            stack.callback(ray.shutdown)
        elif address:
            raise ValueError("this process has joined a Ray already, so it takes no address")
        held, perform = [ray.put((state, options or {}))], ray.remote(max_retries=retries)(_perform)
        bar = stack.enter_context(tqdm(total=len(batch), unit="task", disable=not progress))
        results: list[Any] = [None] * len(batch)
        pending: dict[Any, int] = {}
        stack.callback(lambda: [ray.cancel(reference) for reference in pending])

        def collect() -> None:
            for reference in ray.wait(list(pending), num_returns=min(len(pending), 32), timeout=0.2)[0]:
                index = pending.pop(reference)
                try:
                    results[index] = ray.get(reference)
                except Exception as error:
                    if not return_exceptions:
                        raise
                    results[index] = error
                bar.update()

        for index, task in enumerate(batch):
            while len(pending) >= _WINDOW:
                collect()
            pending[perform.remote(held, task)] = index
        while pending:
            collect()
        return results
