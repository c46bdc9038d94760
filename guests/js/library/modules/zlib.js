// gzip and deflate. A stream holds its whole input, and gives its output at the end.
const native = require("../native");
const { bytesOf, present } = require("../runtime/codecs");
const { lacking, outOfRange, refuseOptions } = require("../runtime/errors");
const loop = require("../runtime/loop");

/** zlib's `windowBits`, which also choose the framing. */
const PACKERS = { gzip: 31, deflate: 15, deflateRaw: -15 };
const UNPACKERS = { gunzip: 31, inflate: 15, inflateRaw: -15, unzip: 47 };
const INFLATE = -2;
const CODES = {
  "-2": "Z_STREAM_ERROR",
  "-3": "Z_DATA_ERROR",
  "-4": "Z_MEM_ERROR",
  "-5": "Z_BUF_ERROR",
  2: "Z_NEED_DICT",
};

const zlib = { constants: { Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 } };

for (const [name, windowBits] of Object.entries({ ...PACKERS, ...UNPACKERS })) {
  /** @param {unknown} data @param {any} [options] */
  const convert = (data, options) => {
    refuseOptions(
      `zlib.${name}`,
      options,
      "dictionary",
      "info",
      "memLevel",
      "strategy",
      "windowBits",
      "finishFlush",
      "maxOutputLength",
    );
    const level = options?.level ?? -1;
    if (level < -1 || level > 9) throw outOfRange("options.level", ">= -1 and <= 9", level);
    const result = native.zlib(bytesOf(data, undefined, "buffer"), windowBits, name in UNPACKERS ? INFLATE : level);
    if (Array.isArray(result)) throw Object.assign(new Error(result[0]), { errno: result[1], code: CODES[result[1]] });
    return present(result);
  };
  /** @param {unknown} data @param {any[]} rest */
  const convertLater = (data, ...rest) => {
    const callback = rest.pop();
    let outcome;
    try {
      outcome = [null, convert(data, rest[0])];
    } catch (error) {
      outcome = [error];
    }
    loop.completions.push(() => callback(...outcome));
  };
  /** @param {object} [options] */
  const createStream = (options) => {
    const chunks = [];
    return new (require("./stream").Transform)({
      transform: (/** @type {Uint8Array} */ chunk, /** @type {unknown} */ _, /** @type {() => void} */ done) =>
        chunks.push(chunk) && done(),
      flush: (/** @type {Function} */ done) => convertLater(require("./buffer").Buffer.concat(chunks), options, done),
    });
  };
  Object.assign(zlib, {
    [`${name}Sync`]: convert,
    [name]: convertLater,
    [`create${name[0].toUpperCase()}${name.slice(1)}`]: createStream,
  });
}

module.exports = lacking(
  zlib,
  "zlib.",
  "brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync crc32 createBrotliCompress createBrotliDecompress",
);
