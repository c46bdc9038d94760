// `util.types`, by the engine's classes.
const { className, proxyTarget } = require("../native");

/** @type {Record<string, (value: any) => boolean>} */
const types = {
  isAnyArrayBuffer: (value) => types.isArrayBuffer(value) || types.isSharedArrayBuffer(value),
  isArgumentsObject: (value) => className(value) === "Arguments",
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: (value) => typeof value === "function" && /^Async/.test(value[Symbol.toStringTag]),
  isBoxedPrimitive: (value) => ["Number", "String", "Boolean", "BigInt", "Symbol"].includes(className(value)),
  isGeneratorFunction: (value) => typeof value === "function" && /Generator/.test(value[Symbol.toStringTag]),
  isGeneratorObject: (value) => ["Generator", "AsyncGenerator"].includes(className(value)),
  isMapIterator: (value) => className(value) === "Map Iterator",
  isModuleNamespaceObject: (value) => value?.[Symbol.toStringTag] === "Module" && !Object.getPrototypeOf(value),
  isNativeError: (value) => className(value) === "Error",
  isProxy: (value) => proxyTarget(value) !== undefined,
  isSetIterator: (value) => className(value) === "Set Iterator",
  isTypedArray: (value) => ArrayBuffer.isView(value) && className(value) !== "DataView",
};

const CLASSES =
  "ArrayBuffer SharedArrayBuffer DataView Date Map Set WeakMap WeakSet Promise RegExp Uint8Array Uint8ClampedArray Uint16Array Uint32Array Int8Array Int16Array Int32Array Float32Array Float64Array BigInt64Array BigUint64Array";
for (const name of CLASSES.split(" ")) types[`is${name}`] = (value) => className(value) === name;
for (const name of ["Number", "String", "Boolean", "BigInt", "Symbol"])
  types[`is${name}Object`] = (value) => className(value) === name;

module.exports = types;
