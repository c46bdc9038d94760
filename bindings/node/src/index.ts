/** Real bash for AI agents, inside your process, on a virtual filesystem. */

export { Files } from "./files.js";
export { SandboxError } from "./native.js";
export { type FileOptions, Sandbox, type Snapshot } from "./sandbox.js";
export { type Interpolated, ShellError, type ShellPromise } from "./template.js";
export type * from "./types.js";
