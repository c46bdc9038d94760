"""The sandbox, for asyncio. Each method is its twin in `Sandbox`, run on another thread."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from ._callbacks import refuse_reentry
from ._options import Options
from ._results import Outcome
from ._sandbox import CancelToken, FileApi, Sandbox
from ._waiting import in_thread

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

P = ParamSpec("P")
T = TypeVar("T")


def _twin(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def twin(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        token = kwargs.get("cancel") or CancelToken()
        if method in (Sandbox.run, Sandbox.call_plugin):
            kwargs["cancel"] = token
        assert isinstance(token, CancelToken)
        refuse_reentry(self._twin._door.handle)
        async with self._lock:
            return await in_thread(lambda: method(self._twin, *args, **kwargs), token.cancel)

    return twin


class AsyncFileApi:
    def __init__(self, twin: FileApi, lock: object) -> None:
        self._twin, self._lock = twin, lock

    def as_script(self) -> AsyncFileApi:
        return AsyncFileApi(self._twin.as_script(), self._lock)

    read = _twin(FileApi.read)
    read_text = _twin(FileApi.read_text)
    write = _twin(FileApi.write)
    edit = _twin(FileApi.edit)
    list = _twin(FileApi.list)
    stat = _twin(FileApi.stat)
    exists = _twin(FileApi.exists)
    mkdir = _twin(FileApi.mkdir)
    rm = _twin(FileApi.rm)
    chmod = _twin(FileApi.chmod)


class AsyncSandbox:
    """Calls run in the order that they were made. Cancelling a task cancels its script."""

    def __init__(self, **options: Unpack[Options]) -> None:
        """This blocks while a stored state loads. `create` does not."""
        self._adopt(Sandbox(**options))

    def _adopt(self, twin: Sandbox) -> Self:
        import asyncio

        self._twin, self._lock = twin, asyncio.Lock()
        return self

    @classmethod
    async def create(cls, **options: Unpack[Options]) -> Self:
        return object.__new__(cls)._adopt(await in_thread(lambda: Sandbox(**options)))

    @property
    def commands(self) -> Self:
        return self

    @property
    def files(self) -> AsyncFileApi:
        return AsyncFileApi(self._twin.files, self._lock)

    def cancel(self) -> None:
        self._twin.cancel()

    run = _twin(Sandbox.run)
    check = _twin(Sandbox.check)
    tool = _twin(Sandbox.tool)
    plugin_tools = _twin(Sandbox.plugin_tools)
    call_plugin = _twin(Sandbox.call_plugin)
    get_cwd = _twin(Sandbox.get_cwd)
    get_env = _twin(Sandbox.get_env)
    set_env = _twin(Sandbox.set_env)
    unset_env = _twin(Sandbox.unset_env)
    snapshot = _twin(Sandbox.snapshot)
    restore = _twin(Sandbox.restore)
    export_state = _twin(Sandbox.export_state)
    export_state_to_file = _twin(Sandbox.export_state_to_file)
    import_state = _twin(Sandbox.import_state)
    import_state_from_file = _twin(Sandbox.import_state_from_file)
    save_state = _twin(Sandbox.save_state)
    load_state = _twin(Sandbox.load_state)
    clear_persisted_state = _twin(Sandbox.clear_persisted_state)
    get_history = _twin(Sandbox.get_history)
    clear_history = _twin(Sandbox.clear_history)
    diff = _twin(Sandbox.diff)
    apply = _twin(Sandbox.apply)
    discard = _twin(Sandbox.discard)
    replay_next = _twin(Sandbox.replay_next)
    _fork = _twin(Sandbox.fork)

    async def fork(self) -> Self:
        return object.__new__(type(self))._adopt(await self._fork())

    async def replay(self) -> AsyncIterator[Outcome]:
        while outcome := await self.replay_next():
            yield outcome

    async def destroy(self) -> None:
        await in_thread(self._twin.destroy)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.destroy()

    def __getstate__(self) -> Sandbox:
        return self._twin

    def __setstate__(self, twin: Sandbox) -> None:
        self._adopt(twin)
