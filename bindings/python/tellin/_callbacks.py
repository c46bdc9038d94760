"""Answers the native half's questions with the user's callbacks."""

from __future__ import annotations

import contextlib
import contextvars
import errno
import json
from collections.abc import Callable, Iterator
from typing import Any

from ._commands import Command, run_command
from ._errors import ReentryError, code_of, translate
from ._native import Failure, Handle, Link
from ._providers import Entry, Provider
from ._results import ApprovalRequest, AuditEvent, parse
from ._waiting import settle


class Turn:
    """One call of a sandbox that has callbacks."""

    def __init__(self, handle: Handle) -> None:
        self.handle: Handle | None = handle
        self.context = contextvars.copy_context()
        # Such as a KeyboardInterrupt, which has to reach the caller.
        self.interruption: BaseException | None = None


# The calls whose callbacks lead to the code that is running. It follows them into tasks.
_WITHIN: contextvars.ContextVar[tuple[Turn, ...]] = contextvars.ContextVar("tellin.within", default=())


def refuse_reentry(handle: Handle) -> None:
    if any(turn.handle is handle for turn in _WITHIN.get()):
        raise ReentryError("a callback cannot call its own sandbox")


def _entry(entry: Entry) -> dict[str, Any]:
    return {"type": entry.type, "size": entry.size, "mode": entry.mode, "modified": entry.modified * 1000}


class Dispatcher:
    """A sandbox shares this with its forks, so each question says which of them asks."""

    def __init__(self) -> None:
        self.commands: dict[str, Command] = {}
        self.providers: dict[str, Provider] = {}
        self.listeners: dict[str, Any] = {}
        self._turns: dict[int, Turn] = {}

    @contextlib.contextmanager
    def turn(self, handle: Handle) -> Iterator[None]:
        turn = Turn(handle)
        outer = _WITHIN.set((*_WITHIN.get(), turn))
        turn.context = contextvars.copy_context()
        self._turns[handle.id] = turn
        try:
            yield
        finally:
            _WITHIN.reset(outer)
            self._turns.pop(handle.id, None)
            turn.handle = None
            if turn.interruption:
                raise turn.interruption

    def run_command(self, sandbox: int, text: str, link: Link) -> None:
        details, turn = json.loads(text), self._turns.get(sandbox)
        if turn:
            turn.context.copy().run(run_command, self.commands[details["name"]], details, link)

    def ask(self, sandbox: int, question: str, text: str, data: bytes | None) -> tuple[str | None, str, bytes]:
        """Gives no code, JSON and bytes, or else an error's code and message."""
        try:
            answer = self._answer(question, text, data)
            value, block = answer if isinstance(answer, tuple) else (answer, b"")
            return None, json.dumps(value), memoryview(block).tobytes()
        except Exception as error:
            code = code_of(error)
            if not code:
                import logging

                logging.getLogger("tellin").exception("a callback failed")
            return code or "EIO", f"{type(error).__name__}: {error}", b""
        except BaseException as interruption:
            turn = self._turns.get(sandbox)
            if turn and turn.handle:
                turn.interruption = interruption
                turn.handle.cancel()
            return "EINTR", "interrupted", b""

    def _answer(self, question: str, text: str, data: bytes | None) -> Any:
        details = parse(text)
        if question == "provider":
            return self._provide(details.mount, details.method, details.path, details.arguments, data)
        listener = self.listeners[question.partition(".")[0]]
        match question:
            case "audit":
                settle(listener(AuditEvent(details)))
            case "approval":
                answer = settle(listener(ApprovalRequest(details)))
                return "once" if answer is True else answer
            case "autosaveError":
                settle(listener(translate(Failure(details.code, details.message))))
            case "store.load":
                stored = settle(listener.load(details.namespace))
                return stored and (stored[1], stored[0])
            case "store.save":
                return settle(listener.save(details.namespace, details.expected, data))
            case _:
                settle(listener.clear(details.namespace))
        return None

    def _provide(self, mount: str, name: str, path: str, arguments: list[Any], data: bytes | None) -> Any:
        method: Callable[..., Any] | None = getattr(self.providers[mount], name.replace("Link", "_link"), None)
        if method is None:
            raise OSError(errno.ENOTSUP, name)
        arguments = [arguments[0] / 1000] if name == "touch" else arguments
        result = settle(method(path, *arguments, *([] if data is None else [data])))
        match name:
            case "stat":
                return _entry(result)
            case "list":
                return [{"name": entry.name, "type": entry.type} for entry in result]
            case "read":
                return None, result
        return result if name == "readLink" else None
