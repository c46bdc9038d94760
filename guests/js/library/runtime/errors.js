// Errors with Node's codes and wording, and the refusal of what is not built.
const native = require("../native");

/** The status of a program that ends because it needs something that is not built. */
const UNSUPPORTED_STATUS = 2;

/** @type {Record<string, [number, string]>} */
const SYSTEM_ERRORS = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  ESRCH: [3, "no such process"],
  EIO: [5, "i/o error"],
  ENXIO: [6, "no such device or address"],
  E2BIG: [7, "argument list too long"],
  EBADF: [9, "bad file descriptor"],
  EAGAIN: [11, "resource temporarily unavailable"],
  ENOMEM: [12, "not enough memory"],
  EACCES: [13, "permission denied"],
  EBUSY: [16, "resource busy or locked"],
  EEXIST: [17, "file already exists"],
  EXDEV: [18, "cross-device link not permitted"],
  ENOTDIR: [20, "not a directory"],
  EISDIR: [21, "illegal operation on a directory"],
  EINVAL: [22, "invalid argument"],
  EMFILE: [24, "too many open files"],
  EFBIG: [27, "file too large"],
  ENOSPC: [28, "no space left on device"],
  ESPIPE: [29, "invalid seek"],
  EROFS: [30, "read-only file system"],
  EPIPE: [32, "broken pipe"],
  ENAMETOOLONG: [36, "name too long"],
  ENOSYS: [38, "function not implemented"],
  ENOTEMPTY: [39, "directory not empty"],
  ELOOP: [40, "too many symbolic links encountered"],
  ENOTSUP: [95, "operation not supported on socket"],
  ETIMEDOUT: [110, "connection timed out"],
};

/** @param {ErrorConstructor} Kind @param {string} code @param {string} message @returns {any} */
function coded(Kind, code, message) {
  const error = new Kind(message);
  if (code.startsWith("ERR_")) error.stack = error.stack.replace(":", ` [${code}]:`);
  return Object.assign(error, { code });
}

/** @param {string} code */
const linuxNumber = (code) => -(SYSTEM_ERRORS[code] ?? SYSTEM_ERRORS.EIO)[0];

/** @param {string} code @param {string} syscall @param {string} [path] @param {string} [dest] */
function systemError(code, syscall, path, dest) {
  const places = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
  const error = new Error(`${code}: ${SYSTEM_ERRORS[code]?.[1] ?? "unknown error"}, ${syscall}${places}`);
  const fields = { errno: linuxNumber(code), code, syscall };
  return Object.assign(error, fields, path !== undefined && { path }, dest !== undefined && { dest });
}

/** @param {number} errno */
const nameOf = (errno) => Object.keys(SYSTEM_ERRORS).find((code) => SYSTEM_ERRORS[code][0] === errno) ?? "UNKNOWN";

/** The name of the error in a system call's result, if it is one. @param {unknown} result */
const failureOf = (result) => (typeof result === "number" && result < 0 ? nameOf(-result) : undefined);

/**
 * Gives a system call's result, or throws its error.
 * @param {unknown} result @param {string} syscall @param {string} [path] @param {string} [dest] @returns {any}
 */
function check(result, syscall, path, dest) {
  const code = failureOf(result);
  if (code) throw systemError(code, syscall, path, dest);
  return result;
}

/** @param {any} value */
function received(value) {
  if (value === undefined || value === null) return `Received ${value}`;
  if (typeof value === "function") return `Received function ${value.name}`;
  if (typeof value === "object") return `Received an instance of ${value.constructor?.name ?? "Object"}`;
  const shown = typeof value === "string" && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `Received type ${typeof value} (${require("../format/inspect").inspect(shown)})`;
}

/** @param {string} name @param {string} expected such as `of type string` @param {unknown} value */
function wrongType(name, expected, value) {
  const subject = name.endsWith(" argument") ? name : `"${name}" ${name.includes(".") ? "property" : "argument"}`;
  return coded(TypeError, "ERR_INVALID_ARG_TYPE", `The ${subject} must be ${expected}. ${received(value)}`);
}

/** @param {string} name @param {string} type @param {any} value */
function expect(name, type, value) {
  if (typeof value !== type) throw wrongType(name, `of type ${type}`, value);
  return value;
}

/** @param {string} name @param {string} range @param {unknown} value */
const outOfRange = (name, range, value) =>
  coded(
    RangeError,
    "ERR_OUT_OF_RANGE",
    `The value of "${name}" is out of range. It must be ${range}. Received ${value}`,
  );

/** @param {string} name @param {unknown} value @returns {number} */
function expectInteger(name, value, least = 0) {
  const number = expect(name, "number", value);
  if (!Number.isInteger(number)) throw outOfRange(name, "an integer", value);
  if (number < least) throw outOfRange(name, `>= ${least}`, value);
  return number;
}

/** @param {any} mode a number, or octal digits */
function modeOf(mode, name = "mode") {
  if (typeof mode !== "string") return expectInteger(name, mode);
  if (/^[0-7]+$/.test(mode)) return Number.parseInt(mode, 8);
  const message = `The argument '${name}' must be a 32-bit unsigned integer or an octal string. Received '${mode}'`;
  throw coded(TypeError, "ERR_INVALID_ARG_VALUE", message);
}

/**
 * Calls `abort` once the signal, if there is one, is aborted. Gives the function that stops watching.
 * @param {any} signal @param {(error: Error) => void} abort
 */
function onAbort(signal, abort) {
  const listener = () => abort(abortError(signal));
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener);
  return () => signal?.removeEventListener("abort", listener);
}

/** @param {{ reason: unknown }} signal one that is aborted */
const abortError = (signal) =>
  Object.assign(new Error("The operation was aborted", { cause: signal.reason }), {
    code: "ABORT_ERR",
    name: "AbortError",
  });

/** Leaves a notice, which no `catch` can hide, and gives the error to throw. @param {string} what */
function unsupported(what) {
  const message = `${what} is not supported`;
  native.unsupported(message);
  return Object.assign(new Error(message), { code: "ERR_UNSUPPORTED" });
}

/**
 * Gives `target` functions that refuse by name.
 * @template T @param {T} target @param {string} prefix @param {string} names separated by spaces
 */
function lacking(target, prefix, names) {
  for (const name of names.split(" ")) {
    target[name] = function refuse() {
      throw unsupported(`${prefix}${name}`);
    };
  }
  return target;
}

/** Refuses whichever of the options is set. @param {string} owner @param {any} options @param {string[]} names */
function refuseOptions(owner, options, ...names) {
  const name = names.find((name) => options?.[name]);
  if (name) throw unsupported(`the option ${name} of ${owner}`);
}

module.exports = {
  UNSUPPORTED_STATUS,
  SYSTEM_ERRORS,
  abortError,
  check,
  coded,
  expect,
  expectInteger,
  failureOf,
  lacking,
  linuxNumber,
  modeOf,
  onAbort,
  outOfRange,
  refuseOptions,
  systemError,
  unsupported,
  wrongType,
};
