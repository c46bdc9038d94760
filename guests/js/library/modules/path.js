const native = require("../native");
const { check, expect, unsupported } = require("../runtime/errors");

/** The names of a path, with `.` and `..` worked out. @param {string} path */
function namesOf(path) {
  const names = [];
  for (const name of path.split("/")) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name === ".." ? !path.startsWith("/") : name !== "" && name !== ".") names.push(name);
  }
  return names;
}

/** @param {string} path */
const isAbsolute = (path) => expect("path", "string", path).startsWith("/");

/** @param {string} path */
function normalize(path) {
  const root = isAbsolute(path) ? "/" : "";
  const body = namesOf(path).join("/") || (root ? "" : ".");
  return root + body + (body && path.endsWith("/") ? "/" : "");
}

/** @param {string[]} paths */
const join = (...paths) => normalize(paths.filter((path) => expect("path", "string", path)).join("/"));

/** @param {string[]} paths */
function resolve(...paths) {
  const first = paths.findLastIndex((path, index) => expect(`paths[${index}]`, "string", path).startsWith("/"));
  const parts = first < 0 ? [check(native.getcwd(), "uv_cwd"), ...paths] : paths.slice(first);
  return `/${namesOf(parts.join("/")).join("/")}`;
}

/** @param {string} from @param {string} to */
function relative(from, to) {
  const [start, end] = [namesOf(resolve(expect("from", "string", from))), namesOf(resolve(expect("to", "string", to)))];
  let shared = 0;
  while (shared < start.length && start[shared] === end[shared]) shared++;
  return [...start.slice(shared).map(() => ".."), ...end.slice(shared)].join("/");
}

/** @param {string} path */
function parse(path) {
  const root = isAbsolute(path) ? "/" : "";
  let end = path.length;
  while (path[end - 1] === "/") end--;
  const slash = end === 0 ? -1 : path.lastIndexOf("/", end - 1);
  const base = path.slice(slash + 1, end);
  const dot = base.lastIndexOf(".");
  const ext = dot > 0 && base !== ".." ? base.slice(dot) : "";
  return {
    root,
    dir: slash > 0 ? path.slice(0, slash) : root,
    base,
    ext,
    name: base.slice(0, base.length - ext.length),
  };
}

/** @param {string} path @param {string} [suffix] */
function basename(path, suffix) {
  const { base } = parse(path);
  if (!suffix || !base.endsWith(expect("suffix", "string", suffix))) return base;
  return base === suffix && path !== suffix ? base : base.slice(0, -suffix.length);
}

/** @param {Partial<ReturnType<typeof parse>>} parts */
function format({ root = "", dir, base, name = "", ext = "" }) {
  const last = base || name + (ext && !ext.startsWith(".") ? "." : "") + ext;
  return !dir || dir === root ? root + last : `${dir}/${last}`;
}

const path = {
  resolve,
  normalize,
  isAbsolute,
  join,
  relative,
  parse,
  basename,
  format,
  dirname: (/** @type {string} */ path) => parse(path).dir || ".",
  extname: (/** @type {string} */ path) => parse(path).ext,
  toNamespacedPath: (/** @type {string} */ path) => path,
  sep: "/",
  delimiter: ":",
  /** @type {unknown} */ posix: undefined,
};
path.posix = path;
Object.defineProperty(path, "win32", {
  get() {
    throw unsupported("path.win32");
  },
});

module.exports = path;
