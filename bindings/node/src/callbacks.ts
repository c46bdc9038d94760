/** Sets the callbacks apart from the other options, and answers the native half's questions with them. */

import { AsyncLocalStorage } from "node:async_hooks";

import { type Invocation, runCommand } from "./commands.js";
import { type Dispatch, SandboxError, encode } from "./native.js";
import type * as types from "./types.js";

/** The callbacks that lead to the code which is running. One that has returned has no sandbox. */
const within = new AsyncLocalStorage<{ sandbox?: number }[]>();

export function refuseReentry(sandbox: number): void {
  if (within.getStore()?.some((callback) => callback.sandbox === sandbox)) {
    throw new SandboxError("REENTERED", "a callback cannot call its own sandbox");
  }
}

type Answer = { value?: unknown; data?: Uint8Array } | undefined;
type Answerer = (
  ...question: [name: string, details: never, data: Buffer, reply: Parameters<Dispatch>[4]]
) => Promise<Answer>;

/** Runs `answerer` for each question, and sends back what it gives or throws. */
export function dispatchTo(answerer: Answerer): Dispatch {
  return (sandbox, question, text, data, reply) => {
    const callback: { sandbox?: number } = { sandbox };
    void within.run([...(within.getStore() ?? []), callback], async () => {
      try {
        const answer = await answerer(question, JSON.parse(text) as never, data ?? Buffer.alloc(0), reply);
        reply.answer(null, JSON.stringify(answer?.value ?? null), answer?.data);
      } catch (error) {
        const { code, message } = Object(error) as Record<string, unknown>;
        const isOfFiles = typeof code === "string" && /^E[A-Z]+$/.test(code);
        if (!isOfFiles)
          process.emitWarning(`a callback failed: ${typeof message === "string" ? message : ""}`, "TellinWarning");
        reply.answer(isOfFiles ? code : "EIO", typeof message === "string" ? message : "it threw");
      } finally {
        delete callback.sandbox;
      }
    });
  };
}

interface Request {
  mount: string;
  method: keyof types.Provider;
  path: string;
  arguments: unknown[];
}

async function provide(provider: types.Provider | undefined, request: Request, data: Buffer): Promise<Answer> {
  const { method, path } = request;
  const call = (provider as Record<string, ((...given: unknown[]) => unknown) | undefined> | undefined)?.[method];
  if (!call) throw new SandboxError("ENOTSUP", method);
  const result = await call.call(provider, path, ...request.arguments, ...(method === "write" ? [data] : []));
  switch (method) {
    case "stat":
      if (!result) throw new SandboxError("ENOENT", path);
      return { value: result };
    case "list":
      return { value: [...(result as Iterable<unknown>)] };
    case "read":
      if (!(result instanceof Uint8Array)) throw new TypeError("a provider's read must give bytes");
      return { data: result };
    default:
      return { value: method === "readLink" ? result : null };
  }
}

function isProvider(mount: unknown): mount is types.Provider {
  return typeof (Object(mount) as { stat?: unknown }).stat === "function";
}

/** The options as JSON, and what answers for their callbacks if they have any. */
export function prepare(options: types.Options): [string, Dispatch | undefined] {
  const { commands = {}, persistence, security, ...rest } = options;
  const { onAuditEvent, onApproval } = { ...security, ...rest };
  const { store, onError } = persistence ?? {};
  if (
    [onAuditEvent, onApproval, onError, ...Object.values(commands)].some(
      (given) => given && typeof given !== "function",
    )
  ) {
    throw new SandboxError("INVALID_PARAMS", "a command or a listener is not a function");
  }
  const flagged = (group?: types.Security): object | undefined =>
    group && { ...group, onAuditEvent: group.onAuditEvent && true, onApproval: group.onApproval && true };
  const providers = new Map<string, types.Provider>();
  const modes: Record<string, string> = {};
  const mounts = Object.entries(Array.isArray(rest.mounts) ? {} : (rest.mounts ?? {})).filter(([guest, mount]) => {
    const { provider, mode = "overlay" } = Object(isProvider(mount) ? { provider: mount } : mount) as {
      provider?: types.Provider;
      mode?: string;
    };
    if (provider) providers.set(guest, provider);
    if (provider) modes[guest] = mode;
    return !provider;
  });
  const hasCallbacks = [onAuditEvent, onApproval, store, onError, providers.size, Object.keys(commands).length].some(
    Boolean,
  );
  const text = encode({
    ...flagged(rest),
    security: flagged(security),
    persistence: persistence && { ...persistence, store: store && true, onError: onError && true },
    ...(providers.size > 0 && { mounts: Object.fromEntries(mounts), providers: modes }),
    ...(hasCallbacks && { commands: Object.keys(commands) }),
  });
  const answerer: Answerer = async (question, details, data, reply) => {
    const { name, mount, namespace, expected, code, message } = details as Record<
      "name" | "mount" | "namespace" | "expected" | "code" | "message",
      string
    >;
    switch (question) {
      case "command":
        return void (await runCommand(commands[name] ?? (() => 127), details satisfies Invocation, reply));
      case "provider":
        return provide(providers.get(mount), details, data);
      case "audit":
        return void (await onAuditEvent?.(details));
      case "approval": {
        const answer = await onApproval?.(details);
        return { value: answer === true ? "once" : answer };
      }
      case "autosaveError":
        return void (await onError?.(new SandboxError(code, message)));
      case "store.load": {
        const stored = await store?.load(namespace);
        return stored ? { value: stored.revision, data: stored.state } : undefined;
      }
      case "store.save":
        return { value: await store?.save(namespace, expected, data) };
      default:
        return void (await store?.clear(namespace));
    }
  };
  return [text, hasCallbacks ? dispatchTo(answerer) : undefined];
}
