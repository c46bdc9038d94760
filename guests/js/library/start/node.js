// `node`: its command line, its globals, and how a program ends.
const native = require("../native");
const process = require("../modules/process");
const { needsModule, readSource } = require("../runtime/contents");
const { UNSUPPORTED_STATUS, coded, lacking } = require("../runtime/errors");
const { addWebGlobals, lazy, lazyFrom } = require("../runtime/lazy");
const loop = require("../runtime/loop");
const { answer, fail, parse, refuse } = require("./options");

const HELP = `Usage: node [OPTION]... [FILE | -] [ARGUMENT]...
Runs JavaScript in QuickJS, with the commonest of Node's modules. With no FILE, the program is standard input.

  -e, --eval TEXT        run TEXT
  -p, --print [TEXT]     run TEXT, and print its value
  -c, --check            check the syntax, and run nothing
  -r, --require MODULE   load MODULE first
      --input-type TYPE  take text as \`module' or \`commonjs'
      --test [PATH]...   run the tests in these files, or in those that are named like tests
  -v, --version          print the version of Node that is followed`;

const BAD_OPTION_STATUS = 9;
const UNSETTLED_STATUS = 13;

/** These switch on what is always on here. */
const SATISFIED = /^--experimental-(?:modules|json-modules|detect-module|require-module)$/;

/** @type {any} */
const globals = globalThis;
const commonjs = () => require("../runtime/commonjs");
const ecmascript = () => require("../runtime/ecmascript");

function addGlobals() {
  Object.assign(globals, { global: globals, process });
  lazy(globals, "console", () => require("../modules/console"));
  lazyFrom(globals, "Buffer", () => require("../modules/buffer"));
  lazy(globals, "crypto", () => require("../modules/crypto").webcrypto);
  lazyFrom(
    globals,
    "setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate",
    () => require("../modules/timers"),
    true,
  );
  lazyFrom(globals, "AbortController AbortSignal Event EventTarget", () => require("../web/signals"));
  lazyFrom(globals, "fetch Headers Response", () => require("../web/fetch"));
  const absent =
    "Blob File FormData Request ReadableStream WritableStream TransformStream MessageChannel BroadcastChannel";
  lazyFrom(globals, absent, () => lacking({}, "", absent));
  lazy(globals, "WebAssembly", () =>
    lacking({}, "WebAssembly.", "compile instantiate validate Module Instance Memory"),
  );
  addWebGlobals();
  const locale = () => require("../web/locale");
  lazyFrom(globals, "Intl", locale);
  lazyFrom(String.prototype, "localeCompare", () => locale().strings);
  lazyFrom(Number.prototype, "toLocaleString", () => locale().numbers);
  lazyFrom(BigInt.prototype, "toLocaleString", () => locale().numbers);
  lazyFrom(
    Date.prototype,
    "toLocaleString toLocaleDateString toLocaleTimeString toString toTimeString",
    () => locale().dates,
  );
  // The library's own frames are dropped from a trace, and must not use up its room.
  Object.assign(Error, { prepareStackTrace: require("../runtime/stack"), stackTraceLimit: 30 });
}

/** @param {any} error */
function onException(error, origin = "uncaughtException") {
  try {
    if (process.emit("uncaughtException", error, origin)) return;
  } catch (second) {
    native.write(2, `${require("../format/inspect").inspect(second)}\n`, -1);
    native.exit(7);
  }
  const isRefusal = error?.code === "ERR_UNSUPPORTED";
  const shown = isRefusal
    ? `node: ${error.message}`
    : typeof error === "string"
      ? error
      : require("../format/inspect").inspect(error);
  native.write(2, `${shown}\n`, -1);
  try {
    process.exit(isRefusal ? UNSUPPORTED_STATUS : 1);
  } finally {
    native.exit(1);
  }
}

/** @param {unknown} reason @param {Promise<unknown>} promise */
function onRejection(reason, promise) {
  if (process.emit("unhandledRejection", reason, promise)) return;
  const unhandled = () =>
    coded(
      Error,
      "ERR_UNHANDLED_REJECTION",
      `A promise was rejected with the reason "${require("../format/inspect").format(reason)}", and nothing handled it.`,
    );
  onException(reason instanceof Error ? reason : unhandled(), "unhandledRejection");
}

let isSettled = true;

/** Waits for the main module, whose promise jobs come before its ticks. @param {Promise<unknown>} promise */
function follow(promise) {
  isSettled = false;
  const settle = () => {
    isSettled = true;
  };
  promise.then(settle, (error) => {
    settle();
    onException(error);
  });
  native.drain();
}

/** @typedef {{ text?: string, prints?: boolean, checks?: boolean, tests?: boolean, type?: string, required: string[] }} Settings */

/** @param {string} source @param {string} name @param {Settings} settings */
function runText(source, name, { prints, checks, type }) {
  const isModule = type ? type === "module" : !prints && needsModule(source);
  const flags = isModule ? native.flags.MODULE : 0;
  if (checks) return native.evaluate(source, name, flags | native.flags.COMPILE_ONLY);
  if (isModule && prints) throw coded(Error, "ERR_EVAL_ESM_CANNOT_PRINT", "--print cannot be used with ESM input");
  if (isModule) return follow(native.evaluate(source, name, flags));
  lazy(globals, "module", () => new (commonjs().Module)(name, `${process.cwd().replace(/\/$/, "")}/${name}`));
  lazy(globals, "require", () => commonjs().requireFor(globals.module));
  lazy(globals, "exports", () => globals.module.exports);
  Object.assign(globals, { __filename: name, __dirname: "." });
  const modules = "assert buffer child_process events fs os path querystring readline stream url util zlib";
  for (const module of modules.split(" ")) lazy(globals, module, () => commonjs().Module.createRequire("/")(module));
  const value = native.evaluate(source, name, 0);
  if (prints) globals.console.log(value);
}

/** @param {string} file @param {Settings} settings */
function runFile(file, { checks }) {
  const { Module, isEsModule, load, notFound, wrap } = commonjs();
  const given = require("../modules/path").resolve(file);
  process.argv[1] = given;
  const isStream = given.startsWith("/dev/");
  const path = isStream ? given : require("../runtime/resolve").resolve(given, "/", "require");
  if (!path) throw notFound(given);
  const source = readSource(path);
  const isModule = isEsModule(path, source);
  if (checks)
    return native.evaluate(
      isModule ? source : wrap(source),
      path,
      (isModule ? native.flags.MODULE : 0) | native.flags.COMPILE_ONLY,
    );
  if (isModule) return follow(native.evaluate(source, path, native.flags.MODULE));
  Module.main = new Module(".", path);
  load(Module.main, path.endsWith(".json") ? undefined : source);
}

function main() {
  /** @type {Settings} */
  const settings = { required: [] };
  const operands = parse((option, value, upcoming) => {
    if (option === "-p" || option === "--print" || option === "-pe") {
      settings.prints = true;
      if (option === "-pe" || upcoming?.startsWith("-") === false) settings.text = value();
    } else if (option === "-e" || option === "--eval") settings.text = value();
    else if (option === "-c" || option === "--check") settings.checks = true;
    else if (option === "-r" || option === "--require") settings.required.push(value());
    else if (option === "--input-type") settings.type = value();
    else if (option === "--test") settings.tests = true;
    else if (option === "--no-warnings") process.noProcessWarnings = true;
    else if (option === "--no-deprecation") process.noDeprecation = true;
    else if (option === "-v" || option === "--version") answer(process.version);
    else if (option === "-h" || option === "--help") answer(HELP);
    else if (!SATISFIED.test(option)) refuse(`the option ${option}`);
  }, BAD_OPTION_STATUS);
  if (![undefined, "module", "commonjs"].includes(settings.type))
    fail('--input-type must be "commonjs" or "module"', BAD_OPTION_STATUS);
  process.argv.push(...operands);
  process.execArgv = native.argv.slice(1, native.argv.length - operands.length);
  addGlobals();
  Object.assign(loop, { onException, onRejection });
  native.hooks.resolve = (specifier, parent) => ecmascript().resolveImport(specifier, parent);
  native.hooks.source = (name) => ecmascript().sourceOf(name);
  native.hooks.meta = (meta, name) => ecmascript().fillMeta(meta, name);
  loop.guard(() => {
    for (const specifier of settings.required) commonjs().Module.createRequire(`${process.cwd()}/`)(specifier);
    if (settings.tests) require("./test_files")(operands);
    else if (settings.text !== undefined) runText(settings.text, "[eval]", settings);
    else if ((operands[0] ?? "-") === "-") runText(readSource(0), "[stdin]", settings);
    else runFile(operands[0], settings);
  });
  do {
    loop.run();
    loop.guard(() => process.emit("beforeExit", process.exitCode ?? 0));
  } while (loop.isAlive());
  loop.guard(() => process.exit(process.exitCode ?? (isSettled ? 0 : UNSETTLED_STATUS)));
}

module.exports = main;
