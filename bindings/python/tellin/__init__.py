"""Real bash for AI agents, inside your process, on a virtual filesystem.

>>> with Sandbox() as box:
...     box.run("echo $((6 * 7))").stdout
'42\\n'
"""

from ._async import AsyncSandbox
from ._commands import AsyncContext, Context
from ._errors import DestroyedError, ReentryError, SandboxError
from ._options import Mount, Options, Persistence, Store
from ._providers import Entry, Files, Provider
from ._results import (
    ApprovalRequest,
    AuditEvent,
    Change,
    Check,
    Diff,
    DiffEntry,
    FileInfo,
    Finding,
    HistoryEntry,
    Notice,
    Outcome,
    PluginTool,
)
from ._sandbox import CancelToken, Sandbox, Snapshot
from ._tool import Tool

__all__ = [
    "ApprovalRequest",
    "AsyncContext",
    "AsyncSandbox",
    "AuditEvent",
    "CancelToken",
    "Change",
    "Check",
    "Context",
    "DestroyedError",
    "Diff",
    "DiffEntry",
    "Entry",
    "FileInfo",
    "Files",
    "Finding",
    "HistoryEntry",
    "Mount",
    "Notice",
    "Options",
    "Outcome",
    "Persistence",
    "PluginTool",
    "Provider",
    "ReentryError",
    "Sandbox",
    "SandboxError",
    "Snapshot",
    "Store",
    "Tool",
]
