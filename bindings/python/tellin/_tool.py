"""A sandbox as a model's tool, for any framework."""

from __future__ import annotations

import json
from typing import Any

from ._async import AsyncSandbox
from ._sandbox import CancelToken, Door, Sandbox
from ._waiting import in_thread


class Tool:
    """`name`, `description` and `input_schema` come from the sandbox's own commands, mounts and grants.

    Calling it runs a script, and gives text that is bounded, says where it was cut, and includes the notices.
    """

    def __init__(self, door: Door, max_output: int) -> None:
        described = json.loads(door.call("tool.describe")[0])
        self.name: str = described["name"]
        self.description: str = described["description"]
        self.input_schema: dict[str, Any] = described["inputSchema"]
        self._door, self._max_output = door, max_output

    def _run(self, command: object, token: CancelToken, extra: dict[str, object]) -> str:
        # A model's mistake goes back to the model.
        if extra or not isinstance(command, str):
            return '[error: the input must be {"command": "a bash script"}]'
        params = {"command": command.encode(errors="replace").decode(), "forModel": self._max_output}
        return str(json.loads(self._door.call("run", params, other=token._handle)[0])["forModel"]["text"])

    def __call__(self, /, command: object = None, **extra: object) -> str:
        return self._run(command, CancelToken(), extra)

    async def acall(self, /, command: object = None, **extra: object) -> str:
        token = CancelToken()
        return await in_thread(lambda: self._run(command, token, extra), token.cancel)


def tool_of(source: Sandbox | AsyncSandbox | Tool) -> Tool:
    if isinstance(source, Tool):
        return source
    return (source._twin if isinstance(source, AsyncSandbox) else source).tool()
