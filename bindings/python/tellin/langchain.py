"""A sandbox as a LangChain tool."""

from langchain_core.tools import StructuredTool

from . import AsyncSandbox, Sandbox, Tool
from ._tool import tool_of


def bash_tool(source: Sandbox | AsyncSandbox | Tool) -> StructuredTool:
    tool = tool_of(source)
    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.input_schema,
        func=tool.__call__,
        coroutine=tool.acall,
    )
