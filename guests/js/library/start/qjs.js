// `js` and `qjs`. The C side runs QuickJS's own event loop afterwards, and reports what is thrown.
const native = require("../native");
const { needsModule, readSource } = require("../runtime/contents");
const { SYSTEM_ERRORS } = require("../runtime/errors");
const { addWebGlobals, lazy, lazyFrom } = require("../runtime/lazy");
const { answer, fail, parse, program, refuse } = require("./options");

const HELP = `Usage: ${program} [OPTION]... [FILE | -] [ARGUMENT]...
Runs JavaScript in QuickJS. With no FILE and no -e, the program is standard input.

  -e, --eval TEXT     run TEXT
  -m, --module        take the program as an ES module
  -C, --script        take the program as a classic script
  -I, --include FILE  run the script FILE first
      --std           make std, os and bjson globals, as they always are here
  -q, --quit          start the engine, and run nothing
  -v, --version       print the engine's version`;

const VENDOR_DIRECTORY = "/data_js/vendor";

const OWN_MODULES = ["std", "os", "bjson"];

/** @type {any} */
const globals = globalThis;

/** @type {Record<string, any>} */
const namespaces = {};
/** @type {string} */
let mainName;

/** @param {string} name one of the engine's own modules */
function importNow(name) {
  const source = `import * as all from "${name}"; import.meta.namespaces.${name} = all;`;
  if (!namespaces[name]) native.evaluate(source, "qjs:importer", native.flags.MODULE);
  return namespaces[name];
}

// Each is the C module of its name with our additions, and is its own default export.
native.hooks.source = (name) => {
  const own = name.slice("qjs:".length);
  if (!name.startsWith("qjs:") || !OWN_MODULES.includes(own)) return undefined;
  const additions = `export const { ${Object.keys(require("./extras")[own])} } = import.meta.extras.${own};`;
  return `export * from "native:${own}"; export * as default from "${name}"; ${additions}`;
};

native.hooks.meta = (meta, name) =>
  Object.assign(
    meta,
    name.startsWith("qjs:")
      ? { namespaces, extras: require("./extras") }
      : { url: `file://${name}`, main: name === mainName },
  );

/** @type {Map<string, { exports: unknown }>} */
const vendored = new Map();

/** Loads a CommonJS file from the vendor directory, once. @param {unknown} name */
function requireVendor(name) {
  if (typeof name !== "string" || !/^\w[\w.-]*$/.test(name) || name.includes("..")) {
    throw new TypeError(
      `requireVendor: invalid name '${String(name)}': give the name of a file in ${VENDOR_DIRECTORY}`,
    );
  }
  const path = `${VENDOR_DIRECTORY}/${name.replace(/\.js$/, "")}.js`;
  if (!vendored.has(path)) {
    const source = importNow("std").loadFile(path);
    if (source === null) throw new Error(`requireVendor: '${name}' not found: cannot read ${path}`);
    const module = { exports: {} };
    vendored.set(path, module);
    try {
      const body = native.evaluate(`(function (module, exports) {${source}\n})`, path, 0);
      body.call(module.exports, module, module.exports);
    } catch (error) {
      vendored.delete(path);
      throw error;
    }
  }
  return vendored.get(path).exports;
}

/** @param {unknown[]} values */
function printError(...values) {
  importNow("std").out.flush();
  const text = (/** @type {unknown} */ value) =>
    Object(value) === value && !value.toString ? "[object Object]" : String(value);
  native.write(2, `${values.map(text).join(" ")}\n`, -1);
}

function addGlobals() {
  for (const name of OWN_MODULES) lazy(globals, name, () => importNow(name));
  const { console } = globals;
  Object.assign(console, { info: console.log, debug: console.log, error: printError, warn: printError });
  for (const name of ["table", "dir", "assert"]) lazy(console, name, () => require("../modules/console")[name]);
  for (const name of ["setTimeout", "setInterval"]) {
    globals[name] = (/** @type {Function} */ callback, delay = 0, /** @type {unknown[]} */ ...values) =>
      importNow("os")[name](() => callback(...values), delay);
  }
  lazyFrom(globals, "clearTimeout clearInterval", () => importNow("os"));
  lazyFrom(globals, "gc", () => importNow("std"));
  globals.requireVendor = requireVendor;
  addWebGlobals();
}

native.hooks.resolve = (specifier, parent) => {
  if (OWN_MODULES.includes(specifier)) return `qjs:${specifier}`;
  if (!specifier.startsWith(".")) return specifier;
  const path = require("../modules/path");
  return path.join(path.dirname(parent), specifier);
};

/** @param {string} file */
function read(file) {
  try {
    return readSource(file === "-" ? 0 : file);
  } catch (error) {
    const words = error.code === "EISDIR" ? "is a directory" : (SYSTEM_ERRORS[error.code]?.[1] ?? error.message);
    return fail(`${file}: ${words[0].toUpperCase()}${words.slice(1)}`, 1);
  }
}

/** Gives a promise if the program is a module. */
function main() {
  /** @type {{ text?: string, isModule?: boolean, included: string[] }} */
  const settings = { included: [] };
  const operands = parse((option, value) => {
    if (option === "-e" || option === "--eval") settings.text = value();
    else if (option === "-m" || option === "--module") settings.isModule = true;
    else if (option === "-C" || option === "--script") settings.isModule = false;
    else if (option === "-I" || option === "--include") settings.included.push(value());
    else if (option === "-v" || option === "--version") answer(native.engineVersion);
    else if (option === "-h" || option === "--help") answer(HELP);
    else if (option === "-q" || option === "--quit") native.exit(0);
    else if (/^(?:-[iTdD]|--(?:interactive|trace|dump|dump-flags|memory-limit|stack-size))$/.test(option))
      refuse(`the option ${option}`);
    else if (option !== "--std") fail(`unknown option '${option}'`, 1);
  }, 1);
  globals.scriptArgs = operands;
  addGlobals();
  for (const file of settings.included) native.evaluate(read(file), file, 0);
  const file = operands[0] ?? "-";
  const source = settings.text ?? read(file);
  const name = settings.text !== undefined ? "<cmdline>" : file === "-" ? "<stdin>" : file;
  mainName = name;
  const isModule = settings.isModule ?? (name.endsWith(".mjs") || needsModule(source));
  const result = native.evaluate(source, name, isModule ? native.flags.MODULE : 0);
  return isModule ? result : undefined;
}

module.exports = main;
