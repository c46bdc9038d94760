// `require`.
const native = require("../native");
const { needsModule, readSource } = require("./contents");
const { coded, expect, lacking, unsupported } = require("./errors");
const {
  BUILT_IN,
  declaredType,
  isBuiltIn,
  loadBuiltIn,
  parentOf,
  readJson,
  resolve,
  searchPath,
} = require("./resolve");

/** @type {Record<string, Module>} */
const cache = Object.create(null);

/** It adds no line before the text, so line numbers hold. @param {string} source */
const wrap = (source) =>
  `(function (exports, require, module, __filename, __dirname) {${source.replace(/^#!/, "//")}\n})`;

/** @param {string} path @param {string} source */
function isEsModule(path, source) {
  const type = declaredType(path);
  return type ? type === "module" : needsModule(source, wrap);
}

class Module {
  /** @type {Module | undefined} */
  static main;
  static builtinModules = Object.keys(BUILT_IN);
  static Module = Module;
  #parent;

  /** @param {string} id @param {string} filename @param {Module} [parent] */
  constructor(id, filename = id, parent = null) {
    this.id = id;
    this.path = parentOf(filename);
    /** @type {any} */
    this.exports = {};
    this.filename = filename;
    this.loaded = false;
    /** @type {Module[]} */
    this.children = [];
    this.paths = searchPath(this.path);
    this.#parent = parent;
    parent?.children.push(this);
  }

  get parent() {
    return this.#parent;
  }

  /** @param {string} specifier */
  require(specifier) {
    const path = find(specifier, this);
    return path.startsWith("node:") ? loadBuiltIn(path) : (cache[path] ?? load(new Module(path, path, this))).exports;
  }

  static isBuiltin = isBuiltIn;

  /** @param {unknown} place a path or a file URL */
  static createRequire(place) {
    const text = String(place);
    return requireFor(new Module(text.startsWith("file:") ? require("../modules/url").fileURLToPath(text) : text));
  }
}
lacking(Module, "module.", "register findSourceMap syncBuiltinESMExports");

/** @param {string} specifier @param {Module} [parent] */
function notFound(specifier, parent) {
  const requireStack = [];
  for (let module = parent; module; module = module.parent) requireStack.push(module.filename);
  const trail = parent ? `\nRequire stack:\n- ${requireStack.join("\n- ")}` : "";
  return Object.assign(coded(Error, "MODULE_NOT_FOUND", `Cannot find module '${specifier}'${trail}`), { requireStack });
}

/** @param {string} specifier @param {Module} parent @param {string[]} directories */
function find(specifier, parent, directories = [parent.path]) {
  for (const directory of directories) {
    const path = resolve(expect("id", "string", specifier), directory, "require");
    if (path) return path;
  }
  throw notFound(specifier, parent);
}

/** @param {Module} module */
function requireFor(module) {
  const absolute = (/** @type {string} */ path) => require("../modules/path").resolve(path);
  return Object.assign((/** @type {string} */ specifier) => module.require(specifier), {
    /** @param {string} specifier @param {{ paths?: string[] }} [options] */
    resolve(specifier, options) {
      const path = find(specifier, module, options?.paths?.map(absolute));
      return path.startsWith("node:") ? specifier : path;
    },
    main: Module.main,
    cache,
  });
}

/** Runs the module's file. @param {Module} module @param {string} [source] if it is known to be CommonJS */
function load(module, source) {
  const path = module.filename;
  cache[path] = module;
  try {
    if (path.endsWith(".node")) throw unsupported(`the native add-on '${path}'`);
    const text = source ?? (path.endsWith(".json") ? undefined : readSource(path));
    if (text === undefined) {
      module.exports = readJson(path);
    } else if (source === undefined && isEsModule(path, text)) {
      module.exports = require("./ecmascript").importNow(path);
    } else {
      const body = native.evaluate(wrap(text), path, 0);
      body.call(module.exports, module.exports, requireFor(module), module, path, module.path);
    }
    module.loaded = true;
  } finally {
    if (!module.loaded) delete cache[path];
  }
  return module;
}

module.exports = { Module, isEsModule, load, notFound, requireFor, wrap };
