// Deep equality, as `assert` and `util` have it.
const { className } = require("../native");
const { isBoxedPrimitive } = /** @type {any} */ (require("./types"));

/** @param {any} value @param {boolean} isStrict */
function keysOf(value, isStrict) {
  const symbols = isStrict ? Object.getOwnPropertySymbols(value) : [];
  return [...Object.keys(value), ...symbols.filter((key) => Object.prototype.propertyIsEnumerable.call(value, key))];
}

/** @param {any} one @param {any} other @param {(one: unknown, other: unknown) => boolean} equal */
function haveSameEntries(one, other, equal) {
  const isMap = className(one) === "Map";
  const isShared =
    (/** @type {any} */ within) =>
    (/** @type {unknown[]} */ [key, value]) =>
      within.has(key) && (!isMap || equal(value, within.get(key)));
  const [left, right] = [
    [one, other],
    [other, one],
  ].map(([own, rest]) => [...own.entries()].filter((entry) => !isShared(rest)(entry)));
  return left.every(([key, value]) => {
    const place = right.findIndex((entry) => equal(key, entry[0]) && (!isMap || equal(value, entry[1])));
    return place >= 0 && right.splice(place, 1);
  });
}

/** Compares what two objects of one class hold outside their properties. @param {any} one @param {any} other @param {(one: unknown, other: unknown) => boolean} equal */
function haveSameInside(one, other, equal) {
  const kind = className(one);
  if (Array.isArray(one)) return one.length === other.length;
  if (kind === "Map" || kind === "Set") return one.size === other.size && haveSameEntries(one, other, equal);
  if (kind === "Date" || isBoxedPrimitive(one)) return Object.is(one.valueOf(), other.valueOf());
  if (kind === "RegExp") return `${one}` === `${other}` && one.lastIndex === other.lastIndex;
  if (one instanceof Error) return ["name", "message", "cause", "errors"].every((key) => equal(one[key], other[key]));
  if (kind === "ArrayBuffer" || kind === "SharedArrayBuffer" || kind === "DataView")
    return equal(
      .../** @type {[unknown, unknown]} */ ([one, other].map((data) => require("../runtime/codecs").bytesOf(data))),
    );
  return one[Symbol.toStringTag] !== "URL" || one.href === other.href;
}

/** @param {unknown} first @param {unknown} second @param {boolean} isStrict */
function isDeepEqual(first, second, isStrict) {
  /** The pairs that are being compared. @type {Map<unknown, unknown>} */
  const open = new Map();
  /** @param {any} one @param {any} other @returns {boolean} */
  function equal(one, other) {
    if (Object.is(one, other)) return true;
    const objects = [one, other].filter((value) => typeof value === "object" && value !== null).length;
    // biome-ignore lint/suspicious/noDoubleEquals: this is what loose equality means
    if (objects < 2) return !isStrict && objects === 0 && one == other;
    if (isStrict && Object.getPrototypeOf(one) !== Object.getPrototypeOf(other)) return false;
    if (Object.prototype.toString.call(one) !== Object.prototype.toString.call(other)) return false;
    if (open.has(one)) return open.get(one) === other;
    open.set(one, other);
    const keys = keysOf(one, isStrict);
    const isSame =
      keys.length === keysOf(other, isStrict).length &&
      haveSameInside(one, other, equal) &&
      keys.every((key) => Object.prototype.propertyIsEnumerable.call(other, key) && equal(one[key], other[key]));
    open.delete(one);
    return isSame;
  }
  return equal(first, second);
}

module.exports = { isDeepEqual };
