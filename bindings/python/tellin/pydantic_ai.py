"""A sandbox as a Pydantic AI tool."""

from typing import Any

import pydantic_ai

from . import AsyncSandbox, Sandbox, Tool
from ._tool import tool_of


def bash_tool(source: Sandbox | AsyncSandbox | Tool) -> pydantic_ai.Tool[Any]:
    tool = tool_of(source)
    # Scripts share files, so the order in which the model gave them matters.
    return pydantic_ai.Tool.from_schema(tool.acall, tool.name, tool.description, tool.input_schema, sequential=True)
