const { className } = require("../native");
const { refuseOptions } = require("../runtime/errors");

/** @type {any} */
const globals = globalThis;

const UNCLONEABLE = /^(?:Symbol|Promise|Weak|Proxy|.*Iterator|.*Generator)/;

/** A copy with nothing in it that may lead back to the original. @param {any} value @param {(value: unknown) => any} clone */
function shell(value, clone) {
  const kind = className(value);
  if (typeof value !== "object" || UNCLONEABLE.test(kind)) {
    throw new globals.DOMException(
      `${typeof value === "object" ? `#<${kind}>` : String(value)} could not be cloned.`,
      "DataCloneError",
    );
  }
  if (Array.isArray(value)) return new Array(value.length);
  if (kind === "Map" || kind === "Set") return new globals[kind]();
  if (kind === "Date" || kind === "RegExp") return new globals[kind](value);
  if (["Number", "String", "Boolean", "BigInt"].includes(kind)) return Object(value.valueOf());
  if (kind === "ArrayBuffer") return value.slice(0);
  if (ArrayBuffer.isView(value))
    return new globals[kind](
      clone(value.buffer),
      value.byteOffset,
      /** @type {any} */ (value).length ?? value.byteLength,
    );
  if (kind !== "Error") return {};
  const error = new (/^(?:Eval|Range|Reference|Syntax|Type|URI)Error$/.test(value.name) ? globals[value.name] : Error)(
    value.message,
  );
  return Object.defineProperty(error, "stack", { value: value.stack, writable: true, configurable: true });
}

/** @template T @param {T} original @param {object} [options] @returns {T} */
function structuredClone(original, options) {
  refuseOptions("structuredClone", options, "transfer");
  const copies = new Map();
  /** @param {any} value */
  function clone(value) {
    if (Object(value) !== value && typeof value !== "symbol") return value;
    if (copies.has(value)) return copies.get(value);
    const copy = shell(value, clone);
    const kind = className(copy);
    copies.set(value, copy);
    const copyProperty = (/** @type {string} */ key) =>
      Object.defineProperty(copy, key, {
        value: clone(value[key]),
        writable: true,
        configurable: true,
        enumerable: kind !== "Error",
      });
    if (kind === "Map") for (const [key, item] of value) copy.set(clone(key), clone(item));
    else if (kind === "Set") for (const item of value) copy.add(clone(item));
    else if (kind === "Object" || kind === "Array") Object.keys(value).forEach(copyProperty);
    else if (kind === "Error" && Object.hasOwn(value, "cause")) copyProperty("cause");
    return copy;
  }
  return clone(original);
}

module.exports = structuredClone;
