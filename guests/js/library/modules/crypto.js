// Hashes and randomness. There are no ciphers and no keys.
const native = require("../native");
const { bytesOf, present } = require("../runtime/codecs");
const { check, coded, expect, lacking, outOfRange, unsupported } = require("../runtime/errors");
const { Buffer } = require("./buffer");
const { Transform } = /** @type {any} */ (require("./stream"));

/** The size of each hash's block. @type {Record<string, number>} */
const BLOCK_SIZES = { md5: 64, sha1: 64, sha224: 64, sha256: 64, sha384: 128, sha512: 128 };

/** @param {string} algorithm */
function nameOf(algorithm) {
  const name = expect("algorithm", "string", algorithm).toLowerCase().replace("-", "");
  if (!Object.hasOwn(BLOCK_SIZES, name)) throw unsupported(`the hash '${algorithm}'`);
  return name;
}

class Hash extends Transform {
  /** @type {Uint8Array[] | undefined} */ #parts = [];
  #compute;

  /** @param {(bytes: Uint8Array) => Uint8Array} compute */
  constructor(compute) {
    super();
    this.#compute = compute;
  }

  #unfinished() {
    if (!this.#parts) throw coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#parts;
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    this.#unfinished().push(bytesOf(data, encoding).slice());
    return this;
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const bytes = this.#compute(Buffer.concat(this.#unfinished()));
    this.#parts = undefined;
    return present(bytes, encoding);
  }

  copy() {
    return new Hash(this.#compute).update(Buffer.concat(this.#unfinished()));
  }

  /** @param {Uint8Array} chunk @param {unknown} _ @param {() => void} done */
  _transform(chunk, _, done) {
    this.update(chunk);
    done();
  }

  /** @param {(error: null, digest: Uint8Array) => void} done */
  _flush(done) {
    done(null, this.copy().digest());
  }
}

/** @param {string} algorithm */
function createHash(algorithm) {
  const name = nameOf(algorithm);
  return new Hash((bytes) => native.digest(name, bytes));
}

/** RFC 2104. @param {string} algorithm @param {unknown} secret */
function createHmac(algorithm, secret) {
  const [name, given] = [nameOf(algorithm), bytesOf(secret, undefined, "key")];
  const key = new Uint8Array(BLOCK_SIZES[name]);
  key.set(given.length > key.length ? native.digest(name, given) : given);
  const keyed = (/** @type {number} */ pad, /** @type {Uint8Array} */ bytes) =>
    native.digest(name, Buffer.concat([key.map((byte) => byte ^ pad), bytes]));
  return new Hash((bytes) => keyed(0x5c, keyed(0x36, bytes)));
}

/** @template T @param {T} view */
function getRandomValues(view) {
  check(native.random(bytesOf(view)), "getrandom");
  return view;
}

/** @template T @param {T} value @param {unknown} callback */
const deliver = (value, callback) =>
  typeof callback === "function"
    ? void require("../runtime/loop").completions.push(() => callback(null, value))
    : value;

/** @param {number} size @param {Function} [callback] */
const randomBytes = (size, callback) => deliver(getRandomValues(Buffer.alloc(size)), callback);

/** @param {any[]} values */
function randomInt(...values) {
  const [low, high] = typeof values[1] === "number" ? values : [0, expect("max", "number", values[0])];
  if (!(high > low && high - low < 2 ** 48)) throw outOfRange("max", `greater than the value of "min" (${low})`, high);
  const drawn = randomBytes(6).readUIntBE(0, 6);
  // The last, incomplete round of the range would favour its start.
  return drawn < 2 ** 48 - (2 ** 48 % (high - low))
    ? deliver(low + (drawn % (high - low)), values.at(-1))
    : randomInt(...values);
}

function randomUUID() {
  const bytes = randomBytes(16);
  [bytes[6], bytes[8]] = [(bytes[6] & 0x0f) | 0x40, (bytes[8] & 0x3f) | 0x80];
  return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** @param {unknown} one @param {unknown} other */
function timingSafeEqual(one, other) {
  const [left, right] = [bytesOf(one), bytesOf(other)];
  if (left.length !== right.length)
    throw coded(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
  return left.reduce((bits, byte, index) => bits | (byte ^ right[index]), 0) === 0;
}

const digest = async (/** @type {any} */ algorithm, /** @type {unknown} */ data) =>
  native.digest(nameOf(algorithm.name ?? algorithm), bytesOf(data)).buffer;
const subtle = lacking(
  { digest },
  "crypto.subtle.",
  "decrypt deriveBits deriveKey encrypt exportKey generateKey importKey sign verify",
);

module.exports = lacking(
  {
    createHash,
    createHmac,
    getRandomValues,
    randomBytes,
    randomInt,
    randomUUID,
    subtle,
    timingSafeEqual,
    getHashes: () => Object.keys(BLOCK_SIZES),
    hash: (/** @type {string} */ algorithm, /** @type {unknown} */ data, encoding = "hex") =>
      createHash(algorithm).update(data).digest(encoding),
    webcrypto: { getRandomValues, randomUUID, subtle },
  },
  "crypto.",
  "createCipheriv createDecipheriv createPrivateKey createPublicKey createSecretKey createSign createVerify generateKeyPair generateKeyPairSync pbkdf2 pbkdf2Sync randomFill randomFillSync scrypt scryptSync sign verify",
);
