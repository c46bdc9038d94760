const native = require("../native");
const { check, coded, expect, failureOf, lacking, linuxNumber, wrongType } = require("../runtime/errors");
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

/** Whatever is stored in it becomes a string. */
function makeEnvironment() {
  const pairs = native
    .environment()
    .map((entry) => [entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)]);
  return new Proxy(Object.fromEntries(pairs), { set: (all, name, value) => Reflect.set(all, name, `${value}`) });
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
    const old = native.umask(typeof mask === "string" ? Number.parseInt(mask, 8) : (mask ?? 0));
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

  /** @param {number} pid @param {string | number} signal */
  kill(pid, signal = "SIGTERM") {
    const number = typeof signal === "number" ? signal : require("./os").constants.signals[signal];
    if (number === undefined) throw coded(TypeError, "ERR_UNKNOWN_SIGNAL", `Unknown signal: ${signal}`);
    if (pid === process.pid && process.listenerCount(signal) > 0) {
      loop.completions.push(() => process.emit(signal, signal, number));
      return true;
    }
    const code = failureOf(native.kill(pid, number));
    if (code) throw Object.assign(new Error(`kill ${code}`), { errno: linuxNumber(code), code, syscall: "kill" });
    return true;
  },

  /** @param {string | Error} warning @param {any} [type] */
  emitWarning(warning, type) {
    const name = (typeof type === "string" ? type : type?.type) ?? "Warning";
    const error = typeof warning === "string" ? Object.assign(new Error(warning), { name }) : warning;
    loop.ticks.push(() => {
      native.write(2, `(node:${process.pid}) ${error}\n`, -1);
      process.emit("warning", error);
    });
  },

  memoryUsage() {
    const [rss, heapUsed] = native.memory();
    return { rss, heapTotal: rss, heapUsed, external: 0, arrayBuffers: 0 };
  },
});

Object.defineProperty(process, Symbol.toStringTag, { value: "process" });
lazy(process, "pid", native.getpid, true);
lazy(process, "env", makeEnvironment, true);
lazy(process, "stdin", () => require("../runtime/pipes").standardInput(), true);
lazy(process, "stdout", () => require("../runtime/pipes").standardOutput(1), true);
lazy(process, "stderr", () => require("../runtime/pipes").standardOutput(2), true);
lacking(process, "process.", "abort binding cpuUsage dlopen loadEnvFile resourceUsage");

module.exports = process;
