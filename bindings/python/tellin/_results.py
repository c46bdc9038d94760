"""What a sandbox gives back."""

from __future__ import annotations

import functools
import html
import json
import re
from typing import Any, Literal


@functools.lru_cache(maxsize=256)
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


class Record(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def parse(text: str) -> Any:
    """JSON, with each object as a `Record` in snake case."""
    return _DECODER.decode(text)


_DECODER = json.JSONDecoder(object_pairs_hook=lambda pairs: Record((_snake_case(key), item) for key, item in pairs))


class Notice(Record):
    kind: str
    message: str


class Change(Record):
    path: str
    kind: Literal["created", "modified", "deleted"]


class PluginTool(Record):
    name: str
    description: str
    input_schema: dict[str, Any]
    sha256: str
    grants: list[str]


class Truncated(Record):
    stdout: bool
    stderr: bool


class Usage(Record):
    peak_memory: int
    disk: int
    commands: int


class FileInfo(Record):
    """`stat` adds `mode`, and `modified` in milliseconds since 1970."""

    name: str
    type: Literal["file", "dir", "symlink", "special"]
    size: int


class HistoryEntry(Record):
    index: int
    command: str
    timestamp: int


class AuditEvent(Record):
    """It has the other fields of its type too, in snake case."""

    type: str
    session_id: str
    timestamp: int


class ApprovalRequest(Record):
    capability: Literal["network", "run"]
    subject: str
    grant: str
    command: str
    line: int


class Finding(Record):
    line: int
    kind: str
    message: str
    grant: str | None


class Check(Record):
    passed: bool
    findings: list[Finding]
    missing_grants: list[str]


class DiffEntry(Record):
    """It has all the fields of `tellin diff --json`, in snake case."""

    path: str
    kind: Literal["created", "modified", "deleted"]
    conflict: str | None
    runs_code: str | None
    refused: str | None


def _block(text: str, style: str = "") -> str:
    return f'<pre style="margin:0;{style}">{html.escape(text)}</pre>' if text else ""


class Outcome:
    """What happened in one call. A script that fails is an outcome, and not an exception."""

    def __init__(self, text: str, stdout: bytes, stderr: bytes) -> None:
        self._text = text
        self.stdout_bytes = stdout
        self.stderr_bytes = stderr

    @functools.cached_property
    def _fields(self) -> Any:
        return parse(self._text)

    @functools.cached_property
    def stdout(self) -> str:
        """With U+FFFD for bytes that are not UTF-8."""
        return self.stdout_bytes.decode(errors="replace")

    @functools.cached_property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    @property
    def exit_code(self) -> int:
        return int(self._fields.exit_code)

    @property
    def success(self) -> bool:
        return self.exit_code == 0

    @property
    def execution_time_ms(self) -> float:
        return float(self._fields.execution_time_ms)

    @property
    def truncated(self) -> Truncated:
        return Truncated(self._fields.truncated)

    @property
    def error_class(self) -> str | None:
        """Why the sandbox ended the script, if it did, such as `TIMEOUT`."""
        return self._fields.get("error_class") or None

    @property
    def error(self) -> str | None:
        return self._fields.get("error") or None

    @property
    def notices(self) -> list[Notice]:
        return [Notice(notice) for notice in self._fields.notices]

    @property
    def changes(self) -> list[Change]:
        return [Change(change) for change in self._fields.changes]

    @property
    def rolled_back(self) -> bool:
        return "rolled_back" in self._fields

    @property
    def usage(self) -> Usage:
        return Usage(self._fields.usage)

    def __repr__(self) -> str:
        fields = {"stdout": self.stdout, "stderr": self.stderr, "error": self.error, "notices": self.notices}
        shown = "".join(f", {name}={value!r:.300}" for name, value in fields.items() if value)
        return f"Outcome(exit_code={self.exit_code}{shown})"

    def _repr_html_(self) -> str:
        notes = [f"{notice.kind}: {notice.message}" for notice in self.notices]
        notes += [f"{name} was cut in the middle" for name, is_cut in self.truncated.items() if is_cut]
        notes += filter(None, [self.error, f"exit {self.exit_code} in {self.execution_time_ms:.1f} ms"])
        return _block(self.stdout) + _block(self.stderr, "color:#c33") + _block("\n".join(notes), "opacity:0.6")


class Diff:
    """How the overlays differ from the host. `str` of it is for people, and `patch` is for `git apply`."""

    def __init__(self, fields: Record, patch: bytes | None) -> None:
        self.entries = [DiffEntry(entry) for entry in fields.entries]
        self.stat: str = fields.stat
        self._fields = fields
        self._patch = patch

    @property
    def patch(self) -> bytes:
        """Raises `OSError` if a file's contents had to be left out."""
        if self._patch is None:
            raise OSError(self._fields.patch_error)
        return self._patch

    def __len__(self) -> int:
        return len(self.entries)

    def __str__(self) -> str:
        return str(self._fields.text)

    def __repr__(self) -> str:
        return str(self) or "Diff(no changes)"

    def _repr_html_(self) -> str:
        colours = {"+": "color:#292", "-": "color:#c33", "@": "color:#28b", "#": "font-weight:bold"}
        return "".join(_block(line, colours.get(line[:1], "")) for line in repr(self).split("\n"))
