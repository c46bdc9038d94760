"""Each framework is the real one, with a scripted model that makes tool calls."""

import asyncio
import json

import pytest

from tellin import AsyncSandbox, Sandbox

CALL = {"command": "echo $((6 * 7)) | tee answer; npm"}


def assert_reported(text):
    assert text.startswith("42\n[stderr]\n") and text.endswith("[not_found: npm: command not found]\n[exit code 127]")


def test_the_description_is_the_sandboxs_own_and_is_short(project):
    tool = Sandbox(mounts={"/repo": (project, "ro")}, commands={"deploy": print}, allow_net="a.test").tool()
    assert all(part in tool.description for part in ["/repo (read-only)", "deploy", "a.test", "jq", "30 s"])
    assert "jq" not in Sandbox(only=["grep"]).tool().description
    names = [f"name-{number}" for number in range(99)]
    crowded = Sandbox(
        mounts={f"/{name}": project for name in names},
        commands=dict.fromkeys(names, print),
        allow_net=[f"{name}.test" for name in names],
        protect=names,
    ).tool()
    assert len(crowded.description + json.dumps(crowded.input_schema)) < 1000 and " more" in crowded.description


def test_output_for_a_model_is_bounded_and_says_so(box):
    text = box.tool(max_output=100)("seq 9999; echo wrong >&2")
    assert text.startswith("1\n2\n") and "bytes cut …]" in text and len(text) < 200
    assert text.endswith("9999\n[stderr]\nwrong\n[exit code 0]")
    assert box.tool()(script="ls").startswith("[error: ")


def scripted_chat(*calls):
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    turns = [AIMessage("", tool_calls=[{"name": n, "args": a, "id": str(i)}]) for i, (n, a) in enumerate(calls)]
    return Model(messages=iter([*turns, AIMessage("done")]))


@pytest.mark.parametrize("is_async", [False, True])
def test_langchain(is_async):
    from langchain.agents import create_agent

    from tellin.langchain import bash_tool

    agent = create_agent(scripted_chat(("bash", CALL)), [bash_tool(AsyncSandbox() if is_async else Sandbox())])
    task = {"messages": "go"}
    assert_reported((asyncio.run(agent.ainvoke(task)) if is_async else agent.invoke(task))["messages"][-2].content)


def test_deep_agents(project):
    from deepagents import create_deep_agent

    from tellin.deepagents import TellinBackend

    box = Sandbox(mounts={"/repo": project}, cwd="/repo", hide=".env", timeout=300)
    model = scripted_chat(
        ("ls", {"path": "/repo"}),
        ("read_file", {"file_path": "/repo/add.sh"}),
        ("edit_file", {"file_path": "/repo/add.sh", "old_string": " - ", "new_string": " + "}),
        ("write_file", {"file_path": "/repo/docs/notes.md", "content": "mended\n"}),
        ("grep", {"pattern": "mended", "path": "/repo"}),
        ("glob", {"pattern": "**/*.md", "path": "/repo"}),
        ("execute", {"command": "bash test.sh"}),
    )
    backend = TellinBackend(box)
    messages = create_deep_agent(model, backend=backend).invoke({"messages": "go"})["messages"]
    results = [message.text for message in messages if message.type == "tool"]
    expected = ["add.sh", "echo $(($1 - $2))", "1 instance", "notes.md", "notes.md", "notes.md", "passed"]
    assert all(part in result for part, result in zip(expected, results, strict=True)), results
    assert [entry.relative_path for entry in box.diff().entries] == ["add.sh", "docs", "docs/notes.md"]
    assert backend.download_files(["/repo/.env"])[0].error == "permission_denied"


def test_pydantic_ai(box):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from tellin.pydantic_ai import bash_tool

    def model(messages, _):
        last = messages[-1].parts[-1]
        return ModelResponse([TextPart(last.content) if len(messages) > 1 else ToolCallPart("bash", CALL)])

    assert_reported(Agent(FunctionModel(model), tools=[bash_tool(box)]).run_sync("go").output)
    assert box.files.read("answer") == b"42\n"


def test_openai_agents(box):
    from agents import Agent, Runner, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message, function_call

    from tellin.openai_agents import bash_tool

    set_tracing_disabled(True)
    model = ScriptedModel([[function_call("bash", CALL, call_id="1")], [assistant_message("done")]])
    result = asyncio.run(Runner.run(Agent("tester", model=model, tools=[bash_tool(box)]), "go"))
    assert_reported(result.new_items[1].output)
