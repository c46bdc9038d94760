const { bytesOf, codecOf, findCodec } = require("../runtime/codecs");
const { coded, expect, expectInteger, lacking, outOfRange, wrongType } = require("../runtime/errors");

/** What is really constructed. `Buffer` shares its prototype, and may be called without `new`. */
class Storage extends Uint8Array {}

/** @type {any} */
const Buffer = function Buffer(/** @type {any} */ value, /** @type {any} */ encoding, /** @type {number} */ length) {
  return typeof value === "number" ? alloc(value) : from(value, encoding, length);
};
Buffer.prototype = Storage.prototype;
Object.setPrototypeOf(Buffer, Uint8Array);
Object.defineProperty(Storage.prototype, "constructor", { value: Buffer });
Object.defineProperty(Buffer, Symbol.species, { value: Storage });

/** @param {any} value @param {any} [encoding] or an offset @param {number} [length] @returns {any} */
function from(value, encoding, length) {
  if (typeof value === "string")
    return new Storage(/** @type {ArrayBuffer} */ (codecOf(encoding).encode(value).buffer));
  if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer)
    return new Storage(/** @type {any} */ (value), encoding ?? 0, length);
  if (value instanceof String) return from(value.valueOf(), encoding);
  if (value?.type === "Buffer" && Array.isArray(value.data)) return new Storage(value.data);
  if (typeof value === "object" && value?.length !== undefined) return new Storage(value);
  throw wrongType(
    "first argument",
    "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object",
    value,
  );
}

/** @param {number} size @param {unknown} [fill] @param {string} [encoding] @returns {any} */
function alloc(size, fill, encoding) {
  if (!(expect("size", "number", size) >= 0)) throw outOfRange("size", ">= 0 && <= 4294967296", size);
  const buffer = /** @type {any} */ (new Storage(size));
  return fill ? buffer.fill(fill, 0, buffer.length, encoding) : buffer;
}

/** @param {Uint8Array} one @param {Uint8Array} other */
function compare(one, other) {
  const shared = Math.min(one.length, other.length);
  for (let index = 0; index < shared; index++)
    if (one[index] !== other[index]) return Math.sign(one[index] - other[index]);
  return Math.sign(one.length - other.length);
}

/** @param {Uint8Array[]} list @param {number} [length] */
function concat(list, length) {
  if (!Array.isArray(list)) throw wrongType("list", "an instance of Array", list);
  const stray = list.findIndex((part) => !(part instanceof Uint8Array));
  if (stray >= 0) throw wrongType(`list[${stray}]`, "an instance of Buffer or Uint8Array", list[stray]);
  const whole = alloc(length ?? list.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of list) offset += methods.copy.call(part, whole, offset);
  return whole;
}

/** @param {Uint8Array} buffer @param {any} value @param {any} offset @param {string} encoding @param {1 | -1} step */
function search(buffer, value, offset, encoding, step) {
  const needle =
    typeof value === "number" ? [value & 255] : bytesOf(value, typeof offset === "string" ? offset : encoding, "value");
  const last = buffer.length - needle.length;
  const start = typeof offset !== "number" ? (step > 0 ? 0 : last) : offset < 0 ? offset + buffer.length : offset;
  if (needle.length === 0) return Math.min(Math.max(start, 0), last);
  const findByte = step > 0 ? Uint8Array.prototype.indexOf : Uint8Array.prototype.lastIndexOf;
  for (let place = step > 0 ? Math.max(start, 0) : Math.min(start, last); place >= 0; place += step) {
    place = findByte.call(buffer, needle[0], place);
    if (place < 0 || place > last) break;
    if (needle.every((/** @type {number} */ byte, /** @type {number} */ index) => buffer[place + index] === byte))
      return place;
  }
  return -1;
}

/** @type {Record<string | symbol, (this: any, ...values: any[]) => any>} */
const methods = {
  toString(encoding, start = 0, end = this.length) {
    return codecOf(encoding).decode(this.subarray(Math.max(start, 0), Math.max(end, 0)));
  },
  toLocaleString(...values) {
    return this.toString(...values);
  },
  toJSON() {
    return { type: "Buffer", data: [...this] };
  },
  slice(start, end) {
    return this.subarray(start, end);
  },
  equals(other) {
    return this.length === other.length && compare(this, other) === 0;
  },
  compare(target, targetStart, targetEnd, start, end) {
    return compare(this.subarray(start, end), target.subarray(targetStart, targetEnd));
  },
  copy(target, targetStart = 0, start = 0, end = this.length) {
    if (targetStart < 0 || start < 0 || end < 0)
      throw outOfRange(
        targetStart < 0 ? "targetStart" : start < 0 ? "sourceStart" : "sourceEnd",
        ">= 0",
        Math.min(targetStart, start, end),
      );
    if (targetStart >= target.length) return 0;
    const part = this.subarray(start, Math.min(end, start + target.length - targetStart));
    target.set(part, targetStart);
    return part.length;
  },
  write(text, ...rest) {
    const codec = codecOf(rest.find((value) => typeof value === "string"));
    const [offset = 0, most = this.length] = rest.filter((value) => typeof value === "number");
    if (offset < 0 || offset > this.length) throw outOfRange("offset", `>= 0 && <= ${this.length}`, offset);
    const bytes = codec.encode(expect("string", "string", text));
    let count = Math.min(bytes.length, most, this.length - offset);
    while (codec.name === "utf8" && (bytes[count] & 0xc0) === 0x80) count--;
    if (codec.name === "utf16le") count -= count % 2;
    this.set(bytes.subarray(0, count), offset);
    return count;
  },
  fill(value, ...rest) {
    const [offset = 0, end = this.length] = rest.filter((value) => typeof value === "number");
    if (end > this.length) throw outOfRange("end", `>= 0 && <= ${this.length}`, end);
    const part = this.subarray(expectInteger("offset", offset), expectInteger("end", end));
    const encoding = rest.find((value) => typeof value === "string");
    const pattern = typeof value === "string" || ArrayBuffer.isView(value) ? bytesOf(value, encoding) : [value];
    if (pattern.length <= 1) Uint8Array.prototype.fill.call(part, pattern[0]);
    else for (let index = 0; index < part.length; index++) part[index] = pattern[index % pattern.length];
    return this;
  },
  indexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, 1);
  },
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, -1);
  },
  includes(value, offset, encoding) {
    return search(this, value, offset, encoding, 1) >= 0;
  },
  [Symbol.for("nodejs.util.inspect.custom")]() {
    return `<Buffer ${require("../format/inspect").showBytes(this, 50)}>`;
  },
};

/** @param {Uint8Array} buffer @param {number} offset @param {number} size */
function viewOf(buffer, offset, size) {
  if (buffer.length < size)
    throw coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
  if (!(offset >= 0 && offset + size <= buffer.length))
    throw outOfRange("offset", `>= 0 and <= ${buffer.length - size}`, offset);
  return new DataView(buffer.buffer, buffer.byteOffset + offset, size);
}

/** @param {any} value @param {number} size @param {boolean} isSigned */
function checkFit(value, size, isSigned) {
  const limit = 2n ** BigInt(8 * size - Number(isSigned));
  if (value >= limit || value < (isSigned ? -limit : 0))
    throw outOfRange("value", `>= ${isSigned ? -limit : 0} and <= ${limit - 1n}`, value);
}

/** @param {string} name @param {Function} read @param {Function} write */
function addAccessors(name, read, write) {
  for (const spelling of [name, name.replace("UInt", "Uint")])
    Object.assign(methods, { [`read${spelling}`]: read, [`write${spelling}`]: write });
}

/** @param {string} name Node's @param {string} type `DataView`'s @param {boolean} isLittle */
function addFixed(name, type, isLittle) {
  const size = Number(/\d+/.exec(type)) / 8;
  addAccessors(
    name,
    /** @this {Uint8Array} */
    function read(offset = 0) {
      return viewOf(this, offset, size)[`get${type}`](0, isLittle);
    },
    /** @this {Uint8Array} @param {unknown} value */
    function write(value, offset = 0) {
      if (!type.startsWith("Float")) checkFit(value, size, !type.includes("Uint"));
      viewOf(this, offset, size)[`set${type}`](0, value, isLittle);
      return offset + size;
    },
  );
}

/** Integers of one to six bytes. @param {string} name @param {boolean} isSigned @param {boolean} isLittle */
function addSized(name, isSigned, isLittle) {
  addAccessors(
    name,
    /** @this {Uint8Array} @param {number} offset @param {number} size */
    function read(offset, size) {
      const view = viewOf(this, offset, size);
      let value = 0;
      for (let index = 0; index < size; index++)
        value += view.getUint8(isLittle ? index : size - 1 - index) * 256 ** index;
      return isSigned && value >= 256 ** size / 2 ? value - 256 ** size : value;
    },
    /** @this {Uint8Array} @param {number} value @param {number} offset @param {number} size */
    function write(value, offset, size) {
      checkFit(value, size, isSigned);
      const view = viewOf(this, offset, size);
      for (let index = 0; index < size; index++)
        view.setUint8(isLittle ? index : size - 1 - index, Math.floor(value / 256 ** index));
      return offset + size;
    },
  );
}

addFixed("Int8", "Int8", true);
addFixed("UInt8", "Uint8", true);
for (const order of ["LE", "BE"]) {
  for (const name of ["Int16", "UInt16", "Int32", "UInt32", "BigInt64", "BigUInt64"])
    addFixed(name + order, name.replace("UInt", "Uint"), order === "LE");
  addFixed(`Float${order}`, "Float32", order === "LE");
  addFixed(`Double${order}`, "Float64", order === "LE");
  addSized(`Int${order}`, true, order === "LE");
  addSized(`UInt${order}`, false, order === "LE");
}
for (const size of [2, 4, 8]) {
  methods[`swap${8 * size}`] = function swap() {
    if (this.length % size)
      throw coded(RangeError, "ERR_INVALID_BUFFER_SIZE", `Buffer size must be a multiple of ${8 * size}-bits`);
    for (let start = 0; start < this.length; start += size) this.subarray(start, start + size).reverse();
    return this;
  };
}

Object.assign(Buffer.prototype, methods);
Object.assign(Buffer, {
  from,
  alloc,
  compare,
  concat,
  allocUnsafe: (/** @type {number} */ size) => alloc(size),
  allocUnsafeSlow: (/** @type {number} */ size) => alloc(size),
  byteLength: (/** @type {unknown} */ data, /** @type {string} */ encoding) => bytesOf(data, encoding, "string").length,
  isBuffer: (/** @type {unknown} */ value) => value instanceof Storage,
  isEncoding: (/** @type {unknown} */ name) => typeof name === "string" && findCodec(name) !== undefined,
});

/** @param {Uint8Array} bytes */
const isUtf8 = (bytes) => compare(codecOf().encode(codecOf().decode(bytesOf(bytes))), bytesOf(bytes)) === 0;
/** @param {Uint8Array} bytes */
const isAscii = (bytes) => bytesOf(bytes).every((byte) => byte < 128);

const { atob, btoa } = /** @type {any} */ (globalThis);
module.exports = lacking({ Buffer, atob, btoa, isAscii, isUtf8 }, "buffer.", "Blob File transcode");
