import { dispatchTo, prepare, refuseReentry } from "./callbacks.js";
import { type Data, type Handle, type Returned, SandboxError, bytesOf, checked, encode, native } from "./native.js";
import { type Interpolated, ShellPromise, templateOf } from "./template.js";
import type * as types from "./types.js";

const HANDLE = Symbol("handle");

/** A sandbox's files and shell state at one moment. */
export interface Snapshot {
  readonly [HANDLE]: Handle;
}

/** With `asScript`, permission bits and the rules on paths apply: use it for paths that a model has chosen. */
export interface FileOptions {
  asScript?: boolean;
}

function handleOf(returned: Returned): Handle {
  if (!returned.object) throw new SandboxError("INTERNAL", "the native half gave no object");
  return returned.object;
}

function outcomeOf({ text, blocks: [stdout = Buffer.alloc(0), stderr = Buffer.alloc(0)] }: Returned): types.Outcome {
  const outcome = { ...(JSON.parse(text) as types.Outcome), stdout: stdout.toString(), stderr: stderr.toString() };
  return Object.defineProperties(outcome, { stdoutBytes: { value: stdout }, stderrBytes: { value: stderr } });
}

/** A shell with its own files. Calls run in the order that they were made, and none blocks the event loop. */
export class Sandbox implements AsyncDisposable {
  readonly #handle: Handle;
  #last: Promise<unknown> = Promise.resolve();
  #running: Handle | undefined;

  private constructor(handle: Handle) {
    if (typeof (Object(handle) as Partial<Handle>).call !== "function")
      throw new TypeError("use `await Sandbox.create(options)`");
    this.#handle = handle;
  }

  static async create(options: types.Options = {}): Promise<Sandbox> {
    return new Sandbox(handleOf(await checked(native.open(...prepare(options)))));
  }

  async #inTurn<T>(work: () => Promise<T>): Promise<T> {
    refuseReentry(this.#handle.id);
    const result = this.#last.then(work);
    this.#last = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }

  async #call(method: string, params: object = {}, data?: Data, object?: Handle): Promise<Returned> {
    const [text, bytes] = [encode(params), data === undefined ? undefined : bytesOf(data)];
    return this.#inTurn(() => checked(this.#handle.call(method, text, bytes, object)));
  }

  async #ask<T>(method: string, params?: object): Promise<T> {
    return JSON.parse((await this.#call(method, params)).text) as T;
  }

  #run(method: string, script: object, settings: () => types.RunOptions): Promise<Returned> {
    return this.#inTurn(async () => {
      const { stdin, signal, onOutput, ...params } = settings();
      const [token, failures] = [native.token(), [] as unknown[]];
      const cancel = (): void => {
        token.cancel();
      };
      const listener =
        onOutput &&
        dispatchTo(async (_, stream, data) => {
          try {
            if (failures.length === 0) await onOutput(stream, data);
          } catch (error) {
            failures.push(error);
            cancel();
          }
          return undefined;
        });
      if (signal?.aborted) cancel();
      signal?.addEventListener("abort", cancel);
      this.#running = token;
      try {
        const input = stdin === undefined ? undefined : bytesOf(stdin);
        const returned = await checked(
          this.#handle.call(method, encode({ ...params, ...script }), input, token, listener),
        );
        if (failures.length > 0) throw failures[0];
        return returned;
      } finally {
        signal?.removeEventListener("abort", cancel);
      }
    });
  }

  /** Runs a script. One that fails is an outcome, and not an error. Put untrusted text in `args`, or use `$`. */
  async run(script: string, options: types.RunOptions = {}): Promise<types.Outcome> {
    return outcomeOf(await this.#run("run", { command: script }, () => options));
  }

  /** Runs a script in which each value is one literal word, and an array is several. It throws unless that exits 0. */
  readonly $ = (texts: TemplateStringsArray, ...values: Interpolated[]): ShellPromise =>
    new ShellPromise(async (options) =>
      outcomeOf(await this.#run("run", { template: templateOf(texts, values) }, options)),
    );

  /** Ends the call that is under way. */
  cancel(): void {
    this.#running?.cancel();
  }

  /** Reads a script without running it: its errors, and the grants that it would need. */
  check(script: string): Promise<types.Check> {
    return this.#ask("check", { command: script });
  }

  /** The description comes from this sandbox's commands, mounts and grants. A run gives about `maxOutput` bytes. */
  async tool({ maxOutput = 16_000 } = {}): Promise<types.Tool> {
    const run = async (input: unknown, signal?: AbortSignal): Promise<string> => {
      const { command, ...extra } = Object(input) as { command?: unknown };
      if (typeof command !== "string" || Object.keys(extra).length > 0)
        return '[error: the input must be {"command": "a bash script"}]';
      const script = { command: Buffer.from(command).toString(), forModel: maxOutput };
      const { text } = await this.#run("run", script, () => ({ signal }));
      return (JSON.parse(text) as { forModel: { text: string } }).forModel.text;
    };
    return { ...(await this.#ask<types.Tool>("tool.describe")), run };
  }

  /** The tools of the sandbox's `plugins`. */
  async pluginTools(): Promise<types.PluginTool[]> {
    return (await this.#ask<{ tools: types.PluginTool[] }>("plugins.list")).tools;
  }

  /** Calls one of those tools. Its result is the outcome's `stdout`. */
  async callPlugin(
    tool: string,
    input: object = {},
    options: Pick<types.RunOptions, "cwd" | "env" | "timeoutMs" | "atomic" | "signal"> = {},
  ): Promise<types.Outcome> {
    return outcomeOf(await this.#run("plugins.call", { tool, input }, () => options));
  }

  async readFile(path: string, options?: FileOptions): Promise<Buffer>;
  async readFile(path: string, encoding: BufferEncoding): Promise<string>;
  async readFile(path: string, options?: FileOptions | BufferEncoding): Promise<Buffer | string> {
    const isText = typeof options === "string";
    const data = Buffer.concat((await this.#call("files.read", { ...(isText ? {} : options), path })).blocks);
    return isText ? data.toString(options) : data;
  }

  /** Creates or replaces a file, and the directories that lead to it. */
  async writeFile(path: string, data: Data, options?: FileOptions): Promise<void> {
    await this.#call("files.write", { ...options, path }, data);
  }

  /** Replaces exact text, which must occur once unless `all`. Gives the count. */
  async editFile(path: string, old: string, text: string, options?: FileOptions & { all?: boolean }): Promise<number> {
    return (await this.#ask<{ replaced: number }>("files.edit", { ...options, path, old, new: text })).replaced;
  }

  async readDir(path: string, options?: FileOptions): Promise<types.FileInfo[]> {
    return (await this.#ask<{ entries: types.FileInfo[] }>("files.list", { ...options, path })).entries;
  }

  stat(path: string, options?: FileOptions): Promise<types.FileInfo & { mode: number; modified: number }> {
    return this.#ask("files.stat", { ...options, path });
  }

  async mkdir(path: string, options?: FileOptions): Promise<void> {
    await this.#call("files.mkdir", { ...options, path });
  }

  /** Removes a file, a link or an empty directory. */
  async rm(path: string, options?: FileOptions): Promise<void> {
    await this.#call("files.rm", { ...options, path });
  }

  async chmod(path: string, mode: number, options?: FileOptions): Promise<void> {
    await this.#call("files.chmod", { ...options, path, mode });
  }

  async getCwd(): Promise<string> {
    return (await this.#ask<{ path: string }>("cwd")).path;
  }

  async getEnv(name: string): Promise<string | undefined> {
    return (await this.#ask<{ value: string | null }>("env.get", { name })).value ?? undefined;
  }

  /** Sets and exports a variable, for all later calls. */
  async setEnv(name: string, value: string): Promise<void> {
    await this.#call("env.set", { name, value });
  }

  async unsetEnv(name: string): Promise<void> {
    await this.#call("env.unset", { name });
  }

  async snapshot(): Promise<Snapshot> {
    return { [HANDLE]: handleOf(await this.#call("snapshot.create")) };
  }

  async restore(snapshot: Snapshot): Promise<void> {
    await this.#call("snapshot.restore", {}, undefined, (Object(snapshot) as Snapshot)[HANDLE]);
  }

  /** A copy that goes its own way, with the same mounts, grants and callbacks. It is not stored or recorded. */
  async fork(): Promise<Sandbox> {
    return new Sandbox(handleOf(await this.#call("fork")));
  }

  async exportState(): Promise<Buffer> {
    return (await this.#call("persistence.export")).blocks[0] ?? Buffer.alloc(0);
  }

  /** Writes a file of the host's, atomically, with no second copy in memory. */
  async exportStateToFile(path: string): Promise<void> {
    await this.#call("persistence.export", { hostPath: path });
  }

  async importState(state: Uint8Array): Promise<void> {
    await this.#call("persistence.import", {}, state);
  }

  async importStateFromFile(path: string): Promise<void> {
    await this.#call("persistence.import", { hostPath: path });
  }

  async saveState(): Promise<void> {
    await this.#call("persistence.save");
  }

  /** Tells whether the store had a state. */
  async loadState(): Promise<boolean> {
    return (await this.#ask<{ loaded: boolean }>("persistence.load")).loaded;
  }

  async clearPersistedState(): Promise<void> {
    await this.#call("persistence.clear");
  }

  async getHistory(): Promise<types.HistoryEntry[]> {
    return (await this.#ask<{ entries: types.HistoryEntry[] }>("shell.history.list")).entries;
  }

  async clearHistory(): Promise<void> {
    await this.#call("shell.history.clear");
  }

  async diff(paths?: readonly string[]): Promise<types.Diff> {
    const { text, blocks } = await this.#call("changes.diff", { paths });
    const { patchError = "", ...diff } = JSON.parse(text) as types.Diff & { patchError?: string };
    const patch = (): Buffer => {
      if (!blocks[0]) throw new SandboxError("EFBIG", patchError);
      return blocks[0];
    };
    return Object.defineProperties(diff, { patch: { get: patch }, toString: { value: () => diff.text } });
  }

  /** Writes the overlays' changes to the host. On a conflict it rejects, and writes nothing. */
  async apply(options?: types.ApplyOptions): Promise<types.Change[]> {
    return (await this.#ask<{ entries: types.Change[] }>("changes.apply", options)).entries;
  }

  async discard(paths?: readonly string[]): Promise<void> {
    await this.#call("changes.discard", { paths });
  }

  /** In a sandbox that was opened with `replay`, runs each recorded call that is left. */
  async *replay(): AsyncGenerator<types.Outcome> {
    for (let next; (next = await this.#run("replay.next", {}, () => ({}))).blocks.length > 0;) yield outcomeOf(next);
  }

  /** Cancels any call, saves a persistent sandbox, and frees it. Doing so again is harmless. */
  async destroy(): Promise<void> {
    refuseReentry(this.#handle.id);
    await checked(this.#handle.call("destroy", "{}"));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.destroy();
  }
}
