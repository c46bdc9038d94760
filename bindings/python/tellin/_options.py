"""The options of a sandbox. The native half checks them; this only sets the callbacks apart."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypedDict

from ._callbacks import Dispatcher
from ._commands import Command
from ._providers import Provider
from ._results import ApprovalRequest, AuditEvent

Path = str | os.PathLike[str]
Mode = Literal["overlay", "ro", "rw"]
Mount = Path | Provider | tuple[Path | Provider, Mode]
Names = str | Iterable[str]
Size = int | str | None
Approval = Literal["once", "always", "deny"] | bool


class Store(Protocol):
    """Where states are kept. A revision tells one save from the next. Each method may be async."""

    def load(self, namespace: str) -> tuple[bytes, str] | None | Awaitable[tuple[bytes, str] | None]:
        """The state and its revision."""

    def save(self, namespace: str, expected: str | None, state: bytes) -> str | None | Awaitable[str | None]:
        """The new revision. If one is stored that is not `expected`, it changes nothing and gives None."""

    def clear(self, namespace: str) -> object: ...


class Persistence(TypedDict, total=False):
    mode: Literal["ephemeral", "session", "persistent"]
    namespace: str
    autosave_ms: float
    directory: Path
    store: Store
    on_error: Callable[[Exception], object]


class PackagePolicy(TypedDict, total=False):
    enabled: bool
    allowed_hosts: Iterable[str]
    max_package_bytes: Size
    max_installed_packages: int | None


class Options(TypedDict, total=False):
    """`tellin docs options` says what each means."""

    mounts: Mapping[str, Mount] | Iterable[str]
    cwd: str
    env: Mapping[str, str]
    dialect: Literal["bash", "posix", "zsh"]
    seed: int
    policy: Path
    hide: Names
    protect: Names
    only: Names
    pass_env: Names
    allow_net: Names
    deny_net: Names
    secret: Names
    secrets: Mapping[str, str]
    trust_certificates: str
    allow_run: Path | Iterable[Path]
    deny_run: Path | Iterable[Path]
    run_read: Path | Iterable[Path]
    run_write: Path | Iterable[Path]
    run_built: bool
    run_network: bool
    require_confinement: bool
    allow_pkg: Names
    package_policy: PackagePolicy
    plugins: Iterable[Path]
    timeout: float | None
    timeout_ms: float
    linger: float | None
    memory: Size
    disk: Size
    fs_limit_bytes: int
    output: Size
    script: Size
    download: Size
    files: int | None
    depth: int | None
    tasks: int | None
    limits: Mapping[str, float | Size]
    security: Mapping[str, Any]
    state: Path
    persistence: Persistence
    audit: Path
    record: Path
    replay: Path
    commands: Mapping[str, Command]
    on_audit_event: Callable[[AuditEvent], object]
    on_approval: Callable[[ApprovalRequest], Approval | Awaitable[Approval]]


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"expected text, a number or a path, and not {type(value).__name__}")


encode = json.JSONEncoder(default=_plain).encode


def _set_apart(options: dict[str, Any], names: Mapping[str, str], dispatcher: Dispatcher) -> None:
    for key, value in list(options.items()):
        question = names.get(key.replace("_", "").lower())
        if question and value is None:
            del options[key]
        elif question:
            if not callable(value) and question != "store":
                raise TypeError(f"{key} must be a function")
            dispatcher.listeners[question], options[key] = value, True


def prepare(given: Mapping[str, Any]) -> tuple[str, Dispatcher | None]:
    """The options as JSON, and what answers for their callbacks if they have any."""
    if not given:
        return "{}", None
    options, dispatcher = dict(given), Dispatcher()
    listeners = {"onauditevent": "audit", "onapproval": "approval"}
    _set_apart(options, listeners, dispatcher)
    for group, names in [("security", listeners), ("persistence", {"store": "store", "onerror": "autosaveError"})]:
        if isinstance(options.get(group), Mapping):
            options[group] = dict(options[group])
            _set_apart(options[group], names, dispatcher)
    dispatcher.commands = dict(options.pop("commands", None) or {})
    if not all(map(callable, dispatcher.commands.values())):
        raise TypeError("each command must be a function")
    providers = {}
    if isinstance(options.get("mounts"), Mapping):
        mounts, options["mounts"] = options["mounts"], {}
        for guest, mount in mounts.items():
            source, mode = mount if isinstance(mount, tuple) else (mount, "overlay")
            if isinstance(source, Provider):
                dispatcher.providers[guest], providers[guest] = source, mode
            else:
                options["mounts"][guest] = source if isinstance(source, Mapping) else {"host": source, "mode": mode}
    if not (dispatcher.listeners or dispatcher.commands or providers):
        return encode(options), None
    return encode(options | {"commands": list(dispatcher.commands), "providers": providers}), dispatcher
