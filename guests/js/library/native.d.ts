// What the C side gives to the library. A system call that fails gives its `errno`, negated.
/* eslint-disable @typescript-eslint/no-explicit-any -- these pass on the values of scripts */

type Result<T> = T | number;

export const argv: string[];
export const engineVersion: string;
export const flags: Record<string, number>;
/** The C side calls whichever of these are set. */
export const hooks: {
  resolve?: (specifier: string, parent: string) => string;
  source?: (name: string) => string;
  meta?: (meta: any, name: string) => void;
  rejection?: (promise: Promise<unknown>, reason: unknown, isHandled: boolean) => void;
};

export function access(path: string, mode: number): number;
export function chdir(path: string): number;
export function chmod(path: string, mode: number): number;
export function close(fd: number): number;
export function environment(): string[];
export function exit(status: number): never;
export function fchmod(fd: number, mode: number): number;
export function fstat(fd: number): Result<number[]>;
export function fsync(fd: number): number;
export function ftruncate(fd: number, size: number): number;
export function getcwd(): Result<string>;
export function getpid(): number;
export function isatty(fd: number): number;
export function kill(pid: number, signal: number): number;
export function link(existing: string, path: string): number;
export function lstat(path: string): Result<number[]>;
export function mkdir(path: string, mode: number): number;
/** Milliseconds. */
export function monotonic(): number;
export function open(path: string, flags: number, mode: number): number;
export function pipe(): Result<number[]>;
/** The indices of the descriptors that are ready. A writer is given as `~fd`, and a negative time is no limit. */
export function poll(fds: number[], milliseconds: number): Result<number[]>;
export function random(into: Uint8Array): number;
/** A negative position is the descriptor's own. */
export function read(fd: number, into: Uint8Array, position: number): number;
/** Names, each followed by the file type bits of its mode. */
export function readdir(path: string): Result<any[]>;
export function readlink(path: string): Result<string>;
export function realpath(path: string): Result<string>;
export function rename(from: string, to: string): number;
export function rmdir(path: string): number;
export function setenv(name: string, value: string): number;
/** A bit for each caught signal that has arrived since the last call. */
export function signals(): number;
/** Gives the child's id. `streams` become its first descriptors. */
export function spawn(
  file: string,
  argv: string[],
  environment: string[],
  directory: string,
  streams: number[],
): number;
/** Device, mode, links, inode, size, the three times in milliseconds, owner and group. */
export function stat(path: string): Result<number[]>;
export function symlink(target: string, path: string): number;
/** Catches the signal, or with 0 gives it its default action. */
export function trap(signal: number, isCaught: number): number;
export function umask(mask: number): number;
export function unlink(path: string): number;
/** Leaves an `unsupported` notice in the outcome. */
export function unsupported(message: string): number;
export function utimes(path: string, accessed: number, modified: number): number;
/** The status as `waitpid` encodes it, or `undefined` if the child still runs and `blocks` is 0. */
export function wait(pid: number, blocks: number): number | undefined;
/** Writes everything. */
export function write(fd: number, data: Uint8Array | string, position: number): number;

/** The engine's class of an object, such as `Map`. Scripts cannot forge it. */
export function className(value: unknown): string;
export function decode(bytes: Uint8Array): string;
export function digest(algorithm: string, bytes: Uint8Array): Uint8Array | undefined;
/** Runs promise jobs until none is left. */
export function drain(): void;
export function encode(text: string): Uint8Array;
/** With the flag `COMPILE_ONLY` it only checks the syntax. A module gives a promise. */
export function evaluate(source: string, name: string, flags: number): any;
/** `pending`, `fulfilled` or `rejected`, and the value. */
export function promiseState(promise: Promise<unknown>): [string, unknown];
export function proxyTarget(value: unknown): any;
/** Gives zlib's message and code on failure. A level below -1 inflates. */
export function zlib(bytes: Uint8Array, windowBits: number, level: number): Uint8Array | [string, number];
/** The bytes of the whole memory, and of the engine's allocations. */
export function memory(): [number, number];
/** Whether an iterator of a map or a set gives pairs, and then what it has left. It does not move. */
export function remaining(iterator: unknown): unknown[];
/** Writes to a pipe, and gives `EPIPE` where `write` would end the program. */
export function feed(fd: number, data: Uint8Array): number;
