// From what `require` or `import` is given to a file, or to the name of a built-in module.
const native = require("../native");
const { coded, unsupported } = require("./errors");
const { readSource } = require("./contents");

/** @type {Record<string, () => any>} */
const BUILT_IN = {
  __proto__: null,
  assert: () => require("../modules/assert"),
  "assert/strict": () => require("../modules/assert").strict,
  buffer: () => require("../modules/buffer"),
  child_process: () => require("../modules/child_process"),
  console: () => require("../modules/console"),
  crypto: () => require("../modules/crypto"),
  events: () => require("../modules/events"),
  fs: () => require("../modules/fs"),
  "fs/promises": () => require("../modules/fs_promises"),
  module: () => require("./commonjs").Module,
  os: () => require("../modules/os"),
  path: () => require("../modules/path"),
  "path/posix": () => require("../modules/path"),
  perf_hooks: () => ({ performance: /** @type {any} */ (globalThis).performance }),
  process: () => require("../modules/process"),
  querystring: () => require("../modules/querystring"),
  readline: () => require("../modules/readline"),
  "readline/promises": () => require("../modules/readline").promises,
  stream: () => require("../modules/stream"),
  "stream/consumers": () => require("../modules/stream").consumers,
  "stream/promises": () => require("../modules/stream").promises,
  string_decoder: () => require("../modules/string_decoder"),
  timers: () => require("../modules/timers"),
  "timers/promises": () => require("../modules/timers").promises,
  tty: () => ({ isatty: (/** @type {number} */ fd) => Number.isInteger(fd) && native.isatty(fd) === 1 }),
  url: () => require("../modules/url"),
  util: () => require("../modules/util"),
  "util/types": () => require("../format/types"),
  zlib: () => require("../modules/zlib"),
};

const LACKING =
  /^(?:async_hooks|cluster|constants|dgram|diagnostics_channel|dns|domain|http|http2|https|inspector|net|path\/win32|punycode|repl|stream\/web|sys|tls|trace_events|v8|vm|wasi|worker_threads)(?:\/promises)?$/;

/** Whether Node has the module, be it built here or not. @param {string} specifier */
function isBuiltIn(specifier) {
  const name = specifier.replace(/^node:/, "");
  return name in BUILT_IN || LACKING.test(name) || specifier === "node:test";
}

/** The name with `node:`, if it is one of Node's own. @param {string} specifier */
function builtInName(specifier) {
  const name = specifier.startsWith("node:") ? specifier.slice(5) : specifier;
  if (name in BUILT_IN || specifier === "node:test") return `node:${name}`;
  if (name !== specifier || LACKING.test(name)) throw unsupported(`the module '${name}'`);
}

/** @param {string} name with `node:` */
const loadBuiltIn = (name) => (name === "node:test" ? require("../modules/test") : BUILT_IN[name.slice(5)]());

/** @param {string} path */
const parentOf = (path) => path.slice(0, path.lastIndexOf("/")) || "/";

/** @param {string} path */
const kindOf = (path) => (native.stat(path)[1] ?? 0) & native.flags.S_IFMT;

/** The path with no link in it, if it names a file. @param {string} path @returns {string | undefined} */
const asFile = (path) => (kindOf(path) === native.flags.S_IFREG ? String(native.realpath(path)) : undefined);

/** @type {Map<string, any>} */
const manifests = new Map();

/** @param {string} path */
function readJson(path) {
  try {
    return JSON.parse(readSource(path));
  } catch (error) {
    error.message = `${path}: ${error.message}`;
    throw error;
  }
}

/** @param {string} directory */
function manifestOf(directory) {
  const path = `${directory}/package.json`;
  if (!manifests.has(path) && asFile(path)) manifests.set(path, readJson(path));
  return manifests.get(path);
}

/** A directory, and each one above it. @param {string} directory */
function ancestorsOf(directory) {
  const all = [directory];
  while (all.at(-1) !== "/") all.push(parentOf(all.at(-1)));
  return all;
}

/** The directory of the package that holds `directory`. @param {string} directory */
const scopeOf = (directory) => ancestorsOf(directory).find(manifestOf);

/** `module` or `commonjs`, if the file's name or its package says so. @param {string} path */
function declaredType(path) {
  if (path.endsWith(".mjs")) return "module";
  if (path.endsWith(".cjs")) return "commonjs";
  const scope = scopeOf(parentOf(path));
  return scope && manifestOf(scope).type;
}

/** @param {string} path */
const withExtension = (path) => asFile(path) ?? asFile(`${path}.js`) ?? asFile(`${path}.json`);

/** @param {string} path */
function asFileOrDirectory(path) {
  const indexOf = (/** @type {string} */ path) => asFile(`${path}/index.js`) ?? asFile(`${path}/index.json`);
  const file = /(?:^|\/)\.{0,2}$/.test(path) ? undefined : withExtension(path);
  if (file) return file;
  const main = manifestOf(path)?.main;
  return (main && (withExtension(`${path}/${main}`) ?? indexOf(`${path}/${main}`))) || indexOf(path);
}

/** @param {any} target @param {string} condition @returns {string | null | undefined} */
function underCondition(target, condition) {
  if (typeof target !== "object" || target === null) return target;
  for (const [key, value] of Object.entries(target)) {
    const applies = Array.isArray(target) || [condition, "node", "default"].includes(key);
    const found = applies ? underCondition(value, condition) : undefined;
    if (found !== undefined) return found;
  }
}

/** Looks `key` up in a package's `exports` or `imports`. @param {any} map @param {string} key @param {string} condition */
function mapped(map, key, condition) {
  if (Object.hasOwn(map, key)) return underCondition(map[key], condition);
  const patterns = Object.keys(map).map((pattern) => pattern.split("*"));
  const fitting = patterns.filter(
    ([start, end]) => end !== undefined && key.startsWith(start) && key.slice(start.length + 1).endsWith(end),
  );
  const [start, end] =
    fitting.sort((one, other) => other[0].length - one[0].length || other[1].length - one[1].length)[0] ?? [];
  if (start === undefined) return undefined;
  return underCondition(map[`${start}*${end}`], condition)?.replaceAll("*", () =>
    key.slice(start.length, key.length - end.length),
  );
}

/** @param {string} root @param {string} subpath @param {string} condition */
function exported(root, subpath, condition) {
  const { exports } = manifestOf(root);
  const hasPaths = typeof exports === "object" && Object.keys(exports)[0]?.startsWith(".");
  const target = mapped(hasPaths ? exports : { ".": exports }, `.${subpath}`, condition);
  if (target) return asFile(`${root}/${target}`);
  const what = subpath ? `Package subpath '.${subpath}' is not defined by "exports"` : 'No "exports" main defined';
  throw coded(Error, "ERR_PACKAGE_PATH_NOT_EXPORTED", `${what} in ${root}/package.json`);
}

/** @param {string} directory */
const searchPath = (directory) =>
  ancestorsOf(directory)
    .filter((path) => !path.endsWith("/node_modules"))
    .map((path) => `${path === "/" ? "" : path}/node_modules`);

/** @param {string} specifier */
const isPath = (specifier) => /^(?:\/|\.\.?(?:\/|$))/.test(specifier);

/**
 * @param {string} specifier @param {string} directory @param {"require" | "import"} condition
 * @returns {string | undefined}
 */
function resolve(specifier, directory, condition) {
  const search = condition === "require" ? asFileOrDirectory : asFile;
  if (isPath(specifier)) return search(specifier.startsWith("/") ? specifier : `${directory}/${specifier}`);
  const builtIn = builtInName(specifier);
  if (builtIn) return builtIn;
  const scope = scopeOf(directory);
  const own = scope && manifestOf(scope);
  if (specifier.startsWith("#")) {
    const target = own?.imports && mapped(own.imports, specifier, condition);
    return target ? resolve(target, scope, condition) : undefined;
  }
  const [, name, subpath] = /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(specifier);
  if (own?.name === name && own.exports) return exported(scope, subpath, condition);
  const extra = condition === "require" ? (require("../modules/process").env.NODE_PATH?.split(":") ?? []) : [];
  for (const modules of [...searchPath(directory), ...extra]) {
    const root = `${modules}/${name}`;
    if (manifestOf(root)?.exports) return exported(root, subpath, condition);
    const found = subpath ? search(root + subpath) : asFileOrDirectory(root);
    if (found) return found;
  }
}

module.exports = { BUILT_IN, declaredType, isBuiltIn, isPath, loadBuiltIn, parentOf, readJson, resolve, searchPath };
