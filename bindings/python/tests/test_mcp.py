"""`tellin mcp`, through the official client."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


def served(project, flags, conversation):
    async def main():
        arguments = ["-m", "tellin", "mcp", "--mount", f"{project}:/repo", "--cwd", "/repo", *flags]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            await conversation(client)

    asyncio.run(main())


def test_an_edit_a_test_and_a_diff(project):
    async def conversation(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert "apply" not in tools and tools["diff"].annotations.read_only_hint and "/repo" in tools["run"].description
        assert (await client.call_tool("run", {"command": "bash test.sh"})).is_error
        snapshot = (await client.call_tool("snapshot")).structured_content
        assert (await client.call_tool("read_file", {"path": "add.sh"})).content[0].text == "echo $(($1 - $2))\n"
        await client.call_tool("edit_file", {"path": "add.sh", "old": " - ", "new": " + "})
        await client.call_tool("write_file", {"path": "notes", "content": "mended\n"})
        assert (await client.call_tool("run", {"command": "bash test.sh"})).structured_content["stdout"] == "passed\n"
        assert "+echo $(($1 + $2))" in (await client.call_tool("diff")).content[0].text
        await client.call_tool("restore", snapshot)
        assert (await client.call_tool("diff")).content[0].text == "no changes"

    served(project, [], conversation)
    assert " - " in (project / "add.sh").read_text()


def test_the_operators_flags_bind_every_tool(project):
    async def conversation(client):
        for name, arguments in [
            ("read_file", {"path": ".env"}),
            ("write_file", {"path": "test.sh", "content": ""}),
            ("edit_file", {"path": "test.sh", "old": "5", "new": "-1"}),
            ("run", {"command": "true", "timeoutMs": 1e6}),
            ("apply", {"force": True}),
            ("read_file", {"path": "/dev/zero"}),
        ]:
            result = await client.call_tool(name, arguments)
            assert result.is_error and "hunter2" not in result.content[0].text
        await client.call_tool("run", {"command": "seq 99999 > numbers"})
        page = (await client.call_tool("read_file", {"path": "numbers", "offset": 2})).structured_content
        assert page["truncated"] and page["content"].endswith(f"\n{page['nextOffset'] - 1}\n")
        assert not (await client.call_tool("apply")).is_error

    served(project, ["--hide", ".env", "--protect", "test.sh", "--apply"], conversation)
    assert sorted(path.name for path in project.iterdir()) == [".env", "add.sh", "numbers", "test.sh"]


def test_progress_and_cancellation(project):
    async def conversation(client):
        heard = asyncio.Queue()

        async def on_progress(progress, total, message):
            heard.put_nowait(message)

        script = {"command": "echo working; sleep 25; touch reached"}
        running = asyncio.create_task(client.call_tool("run", script, progress_callback=on_progress))
        while await heard.get() != "working":
            pass
        running.cancel()
        await asyncio.wait([running])
        assert (await client.call_tool("run", {"command": "ls reached"})).structured_content["exitCode"] == 2

    served(project, [], conversation)


def test_a_plugins_tool_is_offered_with_its_schema(project):
    async def conversation(client):
        [tool] = [tool for tool in (await client.list_tools()).tools if tool.name == "summarise"]
        assert tool.annotations.read_only_hint and "path" in tool.input_schema["properties"]
        assert (await client.call_tool("summarise", {})).content[0].text.startswith("3 text files, 3 lines")
        assert (await client.call_tool("summarise", {"path": "missing"})).is_error

    plugin = os.path.join(os.path.dirname(__file__), "../../../target/plugins/summarise.wasm")
    served(project, ["--plugin", f"{plugin}:shell"], conversation)
