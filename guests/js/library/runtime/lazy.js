// Properties that cost nothing until they are read.

/** @param {object} target @param {string} name @param {() => unknown} make */
function lazy(target, name, make, enumerable = false) {
  /** @param {unknown} value */
  const set = (value) => {
    Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable });
    return value;
  };
  Object.defineProperty(target, name, { get: () => set(make()), set, configurable: true, enumerable });
}

/** @param {object} target @param {string} names separated by spaces @param {() => any} load gives their owner */
function lazyFrom(target, names, load, enumerable = false) {
  for (const name of names.split(" ")) lazy(target, name, () => load()[name], enumerable);
}

/** The globals of the web that the engine lacks, which both `js` and `node` get. */
function addWebGlobals() {
  lazyFrom(globalThis, "TextEncoder TextDecoder", () => require("../web/encoding"));
  lazyFrom(globalThis, "URL URLSearchParams", () => require("../web/address"));
  lazy(globalThis, "structuredClone", () => require("../web/clone"));
}

module.exports = { addWebGlobals, lazy, lazyFrom };
