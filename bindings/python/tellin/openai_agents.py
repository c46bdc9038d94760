"""A sandbox as a tool of the OpenAI Agents SDK."""

import json

from agents import FunctionTool

from . import AsyncSandbox, Sandbox, Tool
from ._tool import tool_of


def bash_tool(source: Sandbox | AsyncSandbox | Tool) -> FunctionTool:
    tool = tool_of(source)

    async def invoke(_: object, text: str) -> str:
        try:
            arguments = dict(json.loads(text))
        except (ValueError, TypeError):
            arguments = {}
        return await tool.acall(**arguments)

    return FunctionTool(tool.name, tool.description, tool.input_schema, invoke)
