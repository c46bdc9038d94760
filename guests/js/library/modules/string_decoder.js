const { bytesOf, codecOf } = require("../runtime/codecs");

/** How many of the last bytes may be the start of something longer. @param {string} encoding @param {Uint8Array} bytes */
function unfinished(encoding, bytes) {
  const { length } = bytes;
  if (encoding.startsWith("base64")) return length % 3;
  if (encoding === "utf16le") return (length % 2) + ((bytes[length - (length % 2) - 1] & 0xfc) === 0xd8 ? 2 : 0);
  for (let back = 1; encoding === "utf8" && back <= 3; back++) {
    const byte = bytes[length - back];
    if ((byte & 0xc0) !== 0x80) return back < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc2 ? 2 : 0) ? back : 0;
  }
  return 0;
}

class StringDecoder {
  #held = new Uint8Array(0);
  #codec;

  /** @param {string} [encoding] */
  constructor(encoding) {
    this.#codec = codecOf(encoding);
    this.encoding = this.#codec.name;
  }

  /** @param {any} data */
  write(data) {
    if (typeof data === "string") return data;
    const bytes = new Uint8Array(this.#held.length + data.byteLength);
    bytes.set(this.#held);
    bytes.set(bytesOf(data), this.#held.length);
    const end = bytes.length - unfinished(this.encoding, bytes);
    this.#held = bytes.slice(end);
    return this.#codec.decode(bytes.subarray(0, end));
  }

  /** @param {unknown} [data] */
  end(data) {
    const text = (data ? this.write(data) : "") + this.#codec.decode(this.#held);
    this.#held = new Uint8Array(0);
    return text;
  }
}

module.exports = { StringDecoder };
