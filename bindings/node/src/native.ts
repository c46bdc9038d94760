/** The native half, and its failures as errors. */

import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

export interface Returned {
  code?: string | null;
  text: string;
  blocks: Buffer[];
  object?: Handle | null;
}

export interface Reply {
  answer(code: string | null, text: string, data?: Uint8Array): void;
  request(action: string, subject: string, data: Uint8Array): Promise<Returned>;
}

export type Dispatch = (sandbox: number, question: string, text: string, data: Buffer | null, reply: Reply) => void;

export interface Handle {
  readonly id: number;
  cancel(): void;
  call(method: string, params: string, data?: Uint8Array, object?: Handle, onOutput?: Dispatch): Promise<Returned>;
}

interface Native {
  open(options: string, dispatch?: Dispatch): Promise<Returned>;
  token(): Handle;
  main(args: string[]): number;
  setBundled(directory: string): void;
}

export const native = createRequire(import.meta.url)("./tellin.node") as Native;
native.setBundled(fileURLToPath(new URL("guests", import.meta.url)));

/** A request that a sandbox could not carry out. A script that fails is an outcome instead. */
export class SandboxError extends Error {
  override name = "SandboxError";
  /** A Linux error such as `ENOENT`, or `INVALID_PARAMS`, `DESTROYED`, `REENTERED` or `INTERNAL`. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(`${code}: ${message}`);
    this.code = code;
  }
}

export async function checked(pending: Promise<Returned>): Promise<Returned> {
  const returned = await pending;
  if (returned.code) throw new SandboxError(returned.code, returned.text);
  return returned;
}

export type Data = string | Uint8Array;

/** A copy, so that a call which waits its turn sends what it was given. */
export function bytesOf(data: Data): Buffer {
  if (typeof data !== "string" && !(data instanceof Uint8Array)) throw new TypeError("expected a string or bytes");
  return typeof data === "string" ? Buffer.from(data) : Buffer.from(data);
}

/** JSON would silently turn these into null, which lifts a limit, or leave them out, which drops a rule. */
export function encode(value: object): string {
  return JSON.stringify(value, (key, item: unknown) => {
    const isLost = typeof item === "function" || typeof item === "symbol" || item instanceof RegExp;
    if (isLost || (typeof item === "number" && !Number.isFinite(item))) {
      throw new SandboxError("INVALID_PARAMS", `${key} is unknown, or cannot be ${String(item).slice(0, 40)}`);
    }
    return item instanceof Set
      ? [...(item as Set<unknown>)]
      : item instanceof Map
        ? (Object.fromEntries(item) as object)
        : item;
  });
}
