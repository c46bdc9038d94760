import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Sandbox } from "tellin";
import { bashTool } from "tellin/ai";

import { CLI, project } from "./project.js";

test("the official MCP client completes an edit, a test and a diff", async (context) => {
  const client = new Client({ name: "test", version: "1" });
  const args = [CLI, "mcp", "--mount", `${project()}:/repo`, "--cwd", "/repo"];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: process.env }));
  context.after(() => client.close());
  assert.ok((await client.listTools()).tools.every((tool) => tool.outputSchema && tool.annotations));
  const call = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;
  assert.equal((await call("edit_file", { path: "add.sh", old: " - ", new: " + " })).replaced, 1);
  assert.equal((await call("run", { command: "bash test.sh" })).stdout, "passed\n");
  assert.match((await call("diff", {})).patch, /^\+echo \$\(\(\$1 \+ \$2\)\)$/m);
});

test("the AI SDK runs a scripted model's tool call", async () => {
  const turn = (unified, part) => ({
    content: [part],
    finishReason: { unified },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const input = JSON.stringify({ command: "echo $((6 * 7))" });
  const turns = [
    turn("tool-calls", { type: "tool-call", toolCallId: "1", toolName: "bash", input }),
    turn("stop", { type: "text", text: "done" }),
  ];
  const model = new MockLanguageModelV3({ doGenerate: async () => turns.shift() });
  const tools = { bash: await bashTool(await Sandbox.create()) };
  const { steps, text } = await generateText({ model, tools, prompt: "go", stopWhen: stepCountIs(3) });
  assert.deepEqual([steps[0].toolResults[0].output, text], ["42\n[exit code 0]", "done"]);
});
