/** What a sandbox takes and gives. */

import type { Data } from "./native.js";

export type Awaitable<T> = T | Promise<T>;
export type Mode = "overlay" | "ro" | "rw";
type Names = string | readonly string[];
/** Bytes, or text such as `"256M"`. `null` lifts the limit. */
type Size = number | string | null;

export interface Limits {
  /** Seconds, as is `linger`. */
  timeout?: number | null;
  linger?: number | null;
  memory?: Size;
  disk?: Size;
  output?: Size;
  script?: Size;
  download?: Size;
  files?: number | null;
  depth?: number | null;
  tasks?: number | null;
}

export interface PackagePolicy {
  enabled?: boolean;
  /** If this is left out, any host will do. */
  allowedHosts?: readonly string[];
  maxPackageBytes?: Size;
  maxInstalledPackages?: number | null;
}

export interface PluginTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  sha256: string;
  grants: string[];
}

/** These may stand among the options, or together under `security`. */
export interface Security {
  /** A TOML file of the host's. */
  policy?: string;
  hide?: Names;
  protect?: Names;
  only?: Names;
  toolAllowlist?: Names;
  passEnv?: Names;
  allowNet?: Names;
  denyNet?: Names;
  secret?: Names;
  secrets?: Record<string, string>;
  trustCertificates?: string;
  allowRun?: Names;
  denyRun?: Names;
  runRead?: Names;
  runWrite?: Names;
  runBuilt?: boolean;
  runNetwork?: boolean;
  requireConfinement?: boolean;
  allowPkg?: Names;
  packagePolicy?: PackagePolicy;
  limits?: Limits;
  audit?: string;
  /** The effect waits for it, and does not happen if it throws. */
  onAuditEvent?: (event: AuditEvent) => unknown;
  onApproval?: (request: ApprovalRequest) => Awaitable<"once" | "always" | "deny" | boolean>;
}

export type Mount = string | Provider | { host: string; mode?: Mode } | { provider: Provider; mode?: Mode };

/** `tellin docs options` says what each means. */
export interface Options extends Limits, Security {
  mounts?: Record<string, Mount> | readonly (string | { host: string; guest: string; mode?: Mode })[];
  cwd?: string;
  env?: Record<string, string>;
  dialect?: "bash" | "posix" | "zsh";
  seed?: number;
  timeoutMs?: number;
  fsLimitBytes?: number;
  security?: Security;
  state?: string;
  persistence?: Persistence;
  record?: string;
  replay?: string;
  commands?: Record<string, Command>;
  /** Each is `FILE[:GRANTS]`. */
  plugins?: readonly string[];
}

export interface Persistence {
  mode?: "ephemeral" | "session" | "persistent";
  namespace?: string;
  autosaveMs?: number;
  directory?: string;
  store?: Store;
  onError?: (error: Error) => unknown;
}

/** Where states are kept. A revision tells one save from the next. */
export interface Store {
  load(namespace: string): Awaitable<{ state: Uint8Array; revision: string } | null | undefined>;
  /** Gives the new revision. If one is stored that is not `expected`, it changes nothing and gives null. */
  save(namespace: string, expected: string | null, state: Buffer): Awaitable<string | null>;
  clear(namespace: string): unknown;
}

export interface Entry {
  type: "file" | "dir" | "symlink";
  size?: number;
  mode?: number;
  /** Milliseconds since 1970. */
  modified?: number;
}

/**
 * A tree to mount. Paths are relative to its root, which is `""`. To fail, throw an error with a `code` such as
 * `ENOENT`, as `node:fs` does. The methods that change files are only for an `rw` mount.
 */
export interface Provider {
  /** It may also give nothing for a missing entry. */
  stat(path: string): Awaitable<Entry | undefined>;
  list(path: string): Awaitable<Iterable<{ name: string; type: Entry["type"] }>>;
  read(path: string, offset: number, size: number): Awaitable<Uint8Array>;
  readLink?(path: string): Awaitable<string>;
  create?(path: string, type: "file" | "dir"): unknown;
  write?(path: string, offset: number, data: Buffer): unknown;
  truncate?(path: string, size: number): unknown;
  remove?(path: string): unknown;
  rename?(path: string, to: string): unknown;
  chmod?(path: string, mode: number): unknown;
  touch?(path: string, modified: number): unknown;
}

/** What a command sees. Its I/O rejects once the sandbox has ended it. Its files have the script's rights. */
export interface Context {
  /** Without the command's name. */
  args: string[];
  env: Record<string, string>;
  cwd: string;
  /** Iterating gives blocks as they come. */
  stdin: AsyncIterable<Buffer> & { bytes(): Promise<Buffer>; text(): Promise<string>; lines(): AsyncIterable<string> };
  stdout: { write(data: Data): Promise<void> };
  stderr: { write(data: Data): Promise<void> };
  readFile(path: string): Promise<Buffer>;
  writeFile(path: string, data: Data): Promise<void>;
}

/** It gives its status, or its output for a status of 0. */
export type Command = (context: Context) => Awaitable<number | boolean | Data | undefined> | Promise<void>;

export interface RunOptions {
  /** `$1` and so on. */
  args?: readonly string[];
  stdin?: Data;
  cwd?: string;
  env?: Record<string, string>;
  timeoutMs?: number;
  /** Names for `set -o`. */
  options?: readonly string[];
  dialect?: "bash" | "posix" | "zsh";
  /** Undoes the call unless it exits 0. */
  atomic?: boolean;
  /** The script waits for it. If it throws, the call is cancelled and rejects with that. */
  onOutput?: (stream: "stdout" | "stderr", data: Buffer) => unknown;
  /** Ends the call with the `errorClass` `CANCELLED`. */
  signal?: AbortSignal;
}

export interface Change {
  path: string;
  kind: "created" | "modified" | "deleted";
}

export interface Outcome {
  exitCode: number;
  /** With U+FFFD for bytes that are not UTF-8. */
  stdout: string;
  stderr: string;
  stdoutBytes: Buffer;
  stderrBytes: Buffer;
  executionTimeMs: number;
  truncated: { stdout: boolean; stderr: boolean };
  errorClass?: "TIMEOUT" | "LIMIT_EXCEEDED" | "CANCELLED" | "REPLAY_DIVERGED" | "INTERNAL";
  error?: string;
  notices: { kind: string; message: string }[];
  changes: Change[];
  rolledBack?: true;
  usage: { peakMemory: number; disk: number; commands: number };
}

export interface FileInfo {
  name: string;
  type: Entry["type"] | "special";
  size: number;
}

export interface HistoryEntry {
  index: number;
  command: string;
  timestamp: number;
}

export interface AuditEvent extends Record<string, unknown> {
  type: string;
  sessionId: string;
  timestamp: number;
}

export interface ApprovalRequest {
  capability: "network" | "run";
  subject: string;
  grant: string;
  command: string;
  line: number;
}

export interface Check {
  passed: boolean;
  findings: { line: number; kind: string; message: string; grant: string | null }[];
  missingGrants: string[];
}

/** It has all the fields of `tellin diff --json`. */
export interface DiffEntry extends Change, Record<string, unknown> {
  conflict: string | null;
  runsCode: string | null;
  refused: string | null;
}

export interface Diff {
  entries: DiffEntry[];
  /** For `git apply`. Reading it throws if a file's contents had to be left out. */
  readonly patch: Buffer;
  /** For people, as is `toString()`. */
  text: string;
  stat: string;
}

export interface ApplyOptions {
  paths?: readonly string[];
  dryRun?: boolean;
  force?: boolean;
  allowHooks?: boolean;
}

/** A sandbox as a model's tool. What `run` gives is bounded, says where it was cut, and includes the notices. */
export interface Tool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  run(input: unknown, signal?: AbortSignal): Promise<string>;
}
