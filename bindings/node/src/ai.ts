/** A sandbox as a tool of Vercel's AI SDK. */

import { type Tool as SdkTool, jsonSchema, tool } from "ai";

import type { Sandbox } from "./sandbox.js";

export async function bashTool(
  sandbox: Sandbox,
  options?: { maxOutput?: number },
): Promise<SdkTool<{ command: string }, string>> {
  const own = await sandbox.tool(options);
  return tool({
    description: own.description,
    inputSchema: jsonSchema<{ command: string }>(own.inputSchema),
    execute: (input, { abortSignal }) => own.run(input, abortSignal),
  });
}
