/** Commands that are written in JavaScript. */

import { type Data, type Reply, bytesOf, checked } from "./native.js";
import type { Command, Context } from "./types.js";

export interface Invocation extends Pick<Context, "args" | "env" | "cwd"> {
  name: string;
}

export async function runCommand(command: Command, { name, ...start }: Invocation, reply: Reply): Promise<void> {
  const request = async (action: string, subject = "", data: Data = ""): Promise<Buffer> =>
    Buffer.concat((await checked(reply.request(action, subject, bytesOf(data)))).blocks);
  const send = (action: string, subject: string, data: Data): Promise<void> => {
    const sent = request(action, subject, bytesOf(data)).then(() => undefined);
    // A write that nobody awaits must not bring the process down when its reader has gone.
    sent.catch(() => undefined);
    return sent;
  };
  async function* pieces(action: string): AsyncGenerator<Buffer> {
    for (let piece; (piece = await request(action)).length > 0;) yield piece;
  }
  const context: Context = {
    ...start,
    stdin: {
      [Symbol.asyncIterator]: () => pieces("read"),
      bytes: () => request("readAll"),
      text: async () => (await request("readAll")).toString(),
      async *lines() {
        for await (const line of pieces("readLine")) yield line.toString().replace(/\r?\n$/, "");
      },
    },
    stdout: { write: (data) => send("stdout", "", data) },
    stderr: { write: (data) => send("stderr", "", data) },
    readFile: (path) => request("readFile", path),
    writeFile: (path, data) => send("writeFile", path, data),
  };
  let status = 0;
  try {
    const result = await command(context);
    if (typeof result === "number") status = result;
    else if (typeof result === "boolean") status = Number(!result);
    else if (result !== undefined) await context.stdout.write(result);
  } catch (error) {
    void context.stderr.write(`${name}: ${error instanceof Error ? error.message : "it threw"}\n`);
    status = 1;
  }
  void send("exit", String(status), "");
}
