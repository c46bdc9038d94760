// Node's text encodings.
const native = require("../native");
const { coded, wrongType } = require("./errors");

/** @typedef {{ name: string, encode: (text: string) => Uint8Array, decode: (bytes: any) => string }} Codec */

/** @type {any} */
const Bytes = Uint8Array;

/** @param {Uint8Array | Uint16Array} units */
function fromUnits(units) {
  const pieces = [];
  for (let start = 0; start < units.length; start += 4096)
    pieces.push(String.fromCharCode(...units.subarray(start, start + 4096)));
  return pieces.join("");
}

/** @template {Uint8Array | Uint16Array} T @param {string} text @param {T} units */
function toUnits(text, units) {
  for (let index = 0; index < text.length; index++) units[index] = text.charCodeAt(index);
  return units;
}

/** @param {string} text */
const fromLatin1 = (text) => toUnits(text, new Uint8Array(text.length));

/** Takes both alphabets, and skips whatever is in neither. @param {string} text */
function fromBase64(text) {
  const digits = text
    .split("=", 1)[0]
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z0-9+/]/g, "");
  return Bytes.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

/** @param {string} text */
function fromHex(text) {
  const end = text.search(/[^0-9a-fA-F]|$/);
  return Bytes.fromHex(text.slice(0, end - (end % 2)));
}

/** @type {Codec[]} */
const CODECS = [
  { name: "utf8", encode: native.encode, decode: native.decode },
  { name: "latin1", encode: fromLatin1, decode: fromUnits },
  { name: "ascii", encode: fromLatin1, decode: (bytes) => fromUnits(Uint8Array.from(bytes, (byte) => byte & 127)) },
  { name: "hex", encode: fromHex, decode: (bytes) => bytes.toHex() },
  { name: "base64", encode: fromBase64, decode: (bytes) => bytes.toBase64() },
  {
    name: "base64url",
    encode: fromBase64,
    decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
  },
  {
    name: "utf16le",
    encode: (text) => new Uint8Array(toUnits(text, new Uint16Array(text.length)).buffer),
    decode: (bytes) => fromUnits(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
  },
];

/** @type {Record<string, string>} */
const ALIASES = { "utf-8": "utf8", binary: "latin1", "utf-16le": "utf16le", ucs2: "utf16le", "ucs-2": "utf16le" };

/** @param {unknown} encoding */
function findCodec(encoding) {
  const name = String(encoding).toLowerCase();
  return CODECS.find((codec) => codec.name === (ALIASES[name] ?? name));
}

/** UTF-8's, if there is no encoding. @param {unknown} [encoding] */
function codecOf(encoding) {
  const codec = !encoding || encoding === "utf8" ? CODECS[0] : findCodec(encoding);
  if (!codec) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return codec;
}

/** The bytes of a view or a buffer, with no copy, or of a string. @param {any} data @param {string} [encoding] */
function bytesOf(data, encoding, name = "data") {
  if (typeof data === "string") return codecOf(encoding).encode(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer || data instanceof SharedArrayBuffer) return new Uint8Array(data);
  throw wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** A string if there is an encoding, and else a Buffer. @param {Uint8Array} bytes @param {string} [encoding] @returns {any} */
function present(bytes, encoding) {
  if (encoding && encoding !== "buffer") return codecOf(encoding).decode(bytes);
  return require("../modules/buffer").Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

module.exports = { bytesOf, codecOf, findCodec, present };
