/** The `$` template. The sandbox's own parser decides how each value is quoted, or refuses its position. */

import { type Data, SandboxError } from "./native.js";
import type { Outcome, RunOptions } from "./types.js";

type Word = string | number | bigint | boolean;
export type Interpolated = Word | readonly Word[];

export interface Template {
  texts: string[];
  values: (string | string[])[];
}

function word(value: unknown): string {
  if (["string", "number", "bigint", "boolean"].includes(typeof value)) return String(value);
  throw new SandboxError(
    "INVALID_PARAMS",
    `a value must be a string, a number or an array of them, and not ${value === null ? "null" : typeof value}`,
  );
}

/** Backslashes are the shell's, but for the two that JavaScript itself needs. */
export function templateOf(texts: TemplateStringsArray, values: Interpolated[]): Template {
  if (!Array.isArray((texts as Partial<TemplateStringsArray>).raw))
    throw new TypeError("$ is a tag: write $`…`, or use run");
  const unescape = (text: string): string =>
    text.replace(/\\(?:\\|(`|\$\{))/g, (whole, escaped?: string) => escaped ?? whole);
  return {
    texts: texts.raw.map(unescape),
    values: values.map((value) => (Array.isArray(value) ? value.map(word) : word(value))),
  };
}

/** A script that exited with a status other than 0. */
export class ShellError extends Error {
  override name = "ShellError";
  readonly outcome: Outcome;
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;

  constructor(outcome: Outcome) {
    super(
      [`exit code ${String(outcome.exitCode)}`, outcome.error ?? outcome.stderr.trim().slice(-1000)]
        .filter(Boolean)
        .join(": "),
    );
    this.outcome = outcome;
    this.exitCode = outcome.exitCode;
    this.stdout = outcome.stdout;
    this.stderr = outcome.stderr;
  }
}

/** A script that starts once the code which made it has yielded. Until then, its methods set how it runs. */
export class ShellPromise implements PromiseLike<Outcome> {
  readonly #result: Promise<Outcome>;
  #options: RunOptions = { onOutput: (stream, data) => process[stream].write(data) };
  #throws = true;
  #hasStarted = false;

  /** `run` takes the sandbox's next turn at once, and calls its argument when that has come. */
  constructor(run: (options: () => RunOptions) => Promise<Outcome>) {
    const start = (): RunOptions => {
      this.#hasStarted = true;
      return this.#options;
    };
    this.#result = run(start).then((outcome) => {
      if (this.#throws && outcome.exitCode !== 0) throw new ShellError(outcome);
      return outcome;
    });
  }

  #set(options: RunOptions): this {
    if (this.#hasStarted) throw new SandboxError("INVALID_PARAMS", "the script has started already");
    this.#options = { ...this.#options, ...options };
    return this;
  }

  /** Gives the outcome for any status. */
  nothrow(): this {
    this.#throws = false;
    return this;
  }

  /** Does not copy the output to this process's. `text`, `json`, `lines` and `bytes` imply it. */
  quiet(): this {
    delete this.#options.onOutput;
    return this;
  }

  env(variables: Record<string, string>): this {
    return this.#set({ env: { ...this.#options.env, ...variables } });
  }

  cwd(directory: string): this {
    return this.#set({ cwd: directory });
  }

  stdin(data: Data): this {
    return this.#set({ stdin: data });
  }

  timeout(milliseconds: number): this {
    return this.#set({ timeoutMs: milliseconds });
  }

  signal(signal: AbortSignal): this {
    return this.#set({ signal });
  }

  /** Standard output. It rejects if the `output` limit has cut that. */
  async bytes(): Promise<Buffer> {
    const outcome = await this.quiet().#result;
    if (outcome.truncated.stdout) throw new SandboxError("EDQUOT", "the output was cut; raise `output` to keep more");
    return outcome.stdoutBytes;
  }

  async text(): Promise<string> {
    return (await this.bytes()).toString();
  }

  async json<T = unknown>(): Promise<T> {
    return JSON.parse(await this.text()) as T;
  }

  /** Await it for an array, or use it in `for await`. */
  lines(): Promise<string[]> & AsyncIterable<string> {
    const lines = this.text().then((text) => (text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/)));
    return Object.assign(lines, {
      async *[Symbol.asyncIterator]() {
        yield* await lines;
      },
    });
  }

  get then(): Promise<Outcome>["then"] {
    return this.#result.then.bind(this.#result);
  }

  get catch(): Promise<Outcome>["catch"] {
    return this.#result.catch.bind(this.#result);
  }

  get finally(): Promise<Outcome>["finally"] {
    return this.#result.finally.bind(this.#result);
  }
}
