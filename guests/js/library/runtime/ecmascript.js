// ES modules under `node`. Any other sort of module is imported through a generated one that names its exports.
const native = require("../native");
const { Module, isEsModule } = require("./commonjs");
const { readSource } = require("./contents");
const { coded } = require("./errors");
const { isPath, parentOf, resolve } = require("./resolve");

/** What generated modules find in `import.meta.handed`, by their names. @type {Map<string, unknown>} */
const handed = new Map();

const absolute = (/** @type {string} */ path) => require("../modules/path").resolve(path);
const urlOf = (/** @type {string} */ path) => require("../modules/url").fileUrlText(absolute(path));

/** @param {string} specifier @param {string} parent */
function resolveImport(specifier, parent) {
  const from = absolute(parent);
  const name = specifier.startsWith("file:") ? require("../modules/url").fileURLToPath(specifier) : specifier;
  const found = resolve(name, parentOf(from), "import");
  if (found) return found;
  const what = isPath(name)
    ? `module '${require("../modules/path").resolve(parentOf(from), name)}'`
    : `package '${name}'`;
  throw coded(Error, "ERR_MODULE_NOT_FOUND", `Cannot find ${what} imported from ${from}`);
}

/** @param {string} name */
function sourceOf(name) {
  const isData = name.endsWith(".json");
  if (!isData && !name.startsWith("node:")) {
    const source = readSource(name);
    if (isEsModule(name, source)) return source;
  }
  const exports = new Module("/").require(name);
  handed.set(name, exports);
  const keys = isData || Object(exports) !== exports ? [] : Object.keys(exports).filter((key) => key !== "default");
  const named = keys
    .map((key) => JSON.stringify(key))
    .map((key, index) => `const _${index} = all[${key}]; export { _${index} as ${key} };`);
  return `const all = import.meta.handed; export default all; ${named.join("")}`;
}

/** @param {any} meta @param {string} name */
function fillMeta(meta, name) {
  if (handed.has(name)) {
    meta.handed = handed.get(name);
    return;
  }
  const filename = absolute(name);
  /** @param {string} specifier */
  const resolveToUrl = (specifier) => {
    const found = isPath(specifier)
      ? require("../modules/path").resolve(meta.dirname, specifier)
      : resolveImport(specifier, name);
    return found.startsWith("node:") ? found : urlOf(found);
  };
  Object.assign(meta, { dirname: parentOf(filename), filename, resolve: resolveToUrl, url: urlOf(filename) });
}

/** Starts a module. `keep` gets its namespace once it has run. @param {string} path @param {(all: object) => void} [keep] */
function startImport(path, keep = () => {}) {
  const name = `node:importer${handed.size}`;
  handed.set(name, keep);
  return native.evaluate(
    `import * as all from ${JSON.stringify(path)}; import.meta.handed(all);`,
    name,
    native.flags.MODULE,
  );
}

/** For `require`. @param {string} path */
function importNow(path) {
  let namespace;
  const promise = startImport(path, (all) => {
    namespace = all;
  });
  promise.catch(() => {});
  const [state, reason] = native.promiseState(promise);
  if (state === "rejected") throw reason;
  if (namespace) return "module.exports" in namespace ? namespace["module.exports"] : namespace;
  throw coded(
    Error,
    "ERR_REQUIRE_ASYNC_MODULE",
    "require() cannot be used on an ESM graph with top-level await. Use import() instead.",
  );
}

module.exports = { fillMeta, importNow, resolveImport, sourceOf, startImport };
