const native = require("../native");
const { check, expect, failureOf, lacking, linuxNumber, modeOf, wrongType } = require("../runtime/errors");
const { lazy } = require("../runtime/lazy");
const loop = require("../runtime/loop");
const EventEmitter = require("./events");

const NODE_VERSION = "20.20.0";
const USER_ID = 1000;

const started = native.monotonic();
let isExiting = false;

/** @param {[number, number]} [earlier] */
function hrtime(earlier) {
  const nanoseconds = Math.round(native.monotonic() * 1e6) - (earlier ? earlier[0] * 1e9 + earlier[1] : 0);
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(native.monotonic() * 1e6));

/** Whatever is stored in it becomes a string. The C library is told of `TZ`, which dates follow. */
function makeEnvironment() {
  const pairs = native
    .environment()
    .map((entry) => [entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)]);
  return new Proxy(Object.fromEntries(pairs), {
    set(all, name, value) {
      if (name === "TZ") native.setenv(name, `${value}`);
      return Reflect.set(all, name, `${value}`);
    },
    deleteProperty(all, name) {
      if (name === "TZ") native.setenv(name, "UTC");
      return Reflect.deleteProperty(all, name);
    },
  });
}

/** @type {any} */
const process = Object.assign(new EventEmitter(), {
  title: "node",
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION, quickjs: native.engineVersion },
  arch: "x64",
  platform: "linux",
  release: { name: "node" },
  argv: ["/usr/bin/node"],
  argv0: native.argv[0],
  execPath: "/usr/bin/node",
  execArgv: [],
  /** @type {number | string | undefined} */ exitCode: undefined,
  hrtime,
  uptime: () => (native.monotonic() - started) / 1000,
  cwd: () => check(native.getcwd(), "uv_cwd"),
  getuid: () => USER_ID,
  geteuid: () => USER_ID,
  getgid: () => USER_ID,
  getegid: () => USER_ID,

  /** @param {string} directory */
  chdir(directory) {
    const result = native.chdir(expect("directory", "string", directory));
    if (result < 0) check(result, "chdir", process.cwd(), directory);
  },

  /** @param {number | string} [mask] */
  umask(mask) {
    const old = native.umask(mask === undefined ? 0 : modeOf(mask, "mask"));
    if (mask === undefined) native.umask(old);
    return old;
  },

  /** @param {number | string} [code] */
  exit(code) {
    if (code !== undefined && !Number.isInteger(Number(code))) throw wrongType("code", "of type number", code);
    process.exitCode = code ?? process.exitCode;
    if (!isExiting) {
      isExiting = true;
      process.emit("exit", Number(process.exitCode ?? 0));
    }
    native.exit(Number(process.exitCode ?? 0) & 255);
  },

  /** @param {Function} callback @param {unknown[]} values */
  nextTick(callback, ...values) {
    expect("callback", "function", callback);
    loop.ticks.push(() => callback(...values));
  },

  /** @param {number} pid @param {string | number} [signal] */
  kill(pid, signal) {
    // Anything else would become 0, which is the whole process group.
    if (pid === null || Number(pid) !== (pid | 0)) throw wrongType("pid", "of type number", pid);
    const code = failureOf(native.kill(pid, require("../runtime/interrupts").signalNumber(signal)));
    loop.collectSignals?.();
    if (code) throw Object.assign(new Error(`kill ${code}`), { errno: linuxNumber(code), code, syscall: "kill" });
    return true;
  },

  /** @param {string | Error} warning @param {any} [options] or the type @param {unknown} [givenCode] */
  emitWarning(warning, options, givenCode) {
    const { type, code, detail } =
      typeof options === "object" && options ? options : { type: options, code: givenCode, detail: undefined };
    const fields = {
      name: (typeof type === "string" && type) || "Warning",
      ...(typeof code === "string" && { code }),
      ...(detail && { detail }),
    };
    /** @type {any} */
    const error = typeof warning === "string" ? Object.assign(new Error(warning), fields) : warning;
    if (process.noDeprecation && error.name === "DeprecationWarning") return;
    loop.ticks.push(() => {
      const text = `${error.code ? `[${error.code}] ` : ""}${error}${error.detail ? `\n${error.detail}` : ""}`;
      const isSilent = process.noProcessWarnings || process.env.NODE_NO_WARNINGS === "1";
      if (!isSilent) native.write(2, `(node:${process.pid}) ${text}\n`, -1);
      process.emit("warning", error);
    });
  },

  memoryUsage() {
    const [rss, heapUsed] = native.memory();
    return { rss, heapTotal: rss, heapUsed, external: 0, arrayBuffers: 0 };
  },
});

/** A signal is caught from its first listener to its last. @param {boolean} isCaught */
const followListeners = (isCaught) => (/** @type {unknown} */ name) => {
  if (typeof name === "string" && name.startsWith("SIG") && process.listenerCount(name) === 0)
    require("../runtime/interrupts").trap(process, name, isCaught);
};
process.on("removeListener", followListeners(false)).on("newListener", followListeners(true));

Object.defineProperty(process, Symbol.toStringTag, { value: "process" });
lazy(process, "pid", native.getpid, true);
lazy(process, "env", makeEnvironment, true);
lazy(process, "stdin", () => require("../runtime/pipes").standardInput(), true);
lazy(process, "stdout", () => require("../runtime/pipes").standardOutput(1), true);
lazy(process, "stderr", () => require("../runtime/pipes").standardOutput(2), true);
lacking(process, "process.", "abort binding cpuUsage dlopen loadEnvFile resourceUsage");

module.exports = process;
