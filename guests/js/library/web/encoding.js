const { StringDecoder } = require("../modules/string_decoder");
const { bytesOf, codecOf } = require("../runtime/codecs");
const { coded, unsupported } = require("../runtime/errors");

class TextEncoder {
  get encoding() {
    return "utf-8";
  }
  encode(text = "") {
    return bytesOf(`${text}`);
  }

  /** @param {string} text @param {Uint8Array} target */
  encodeInto(text, target) {
    const written = require("../modules/buffer").Buffer.prototype.write.call(target, text);
    return { read: codecOf().decode(target.subarray(0, written)).length, written };
  }
}

/** The standard's names, and Node's. @type {[RegExp, string, string][]} */
const ENCODINGS = [
  [/^utf-?8$/, "utf-8", "utf8"],
  [/^utf-16(?:le)?$/, "utf-16le", "utf16le"],
  [/^(?:latin1|iso-8859-1|ascii|us-ascii|windows-1252)$/, "windows-1252", "latin1"],
];
/** What Windows-1252 has from 0x80 to 0x9F. */
const WINDOWS_EXTRAS = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

class TextDecoder {
  #decoder;
  #isAtStart = true;

  /** @param {{ fatal?: boolean, ignoreBOM?: boolean }} [options] */
  constructor(label = "utf-8", options = {}) {
    const [, name, own] = ENCODINGS.find(([names]) => names.test(label.trim().toLowerCase())) ?? [];
    if (!name) throw unsupported(`the encoding '${label}'`);
    this.encoding = name;
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
    this.#decoder = new StringDecoder(own);
  }

  /** @param {unknown} [input] @param {{ stream?: boolean }} [options] */
  decode(input = new Uint8Array(0), options = {}) {
    const bytes = bytesOf(input, undefined, "input");
    const text = options.stream ? this.#decoder.write(bytes) : this.#decoder.end(bytes);
    if (this.encoding === "windows-1252")
      return text.replace(/[\x80-\x9f]/g, (extra) => WINDOWS_EXTRAS[extra.charCodeAt(0) - 0x80]);
    // More replacement characters than the input itself spells out mean that something was replaced.
    const spelt = () =>
      codecOf("latin1")
        .decode(bytes)
        .split(this.encoding === "utf-8" ? "\xef\xbf\xbd" : "\xfd\xff").length;
    if (this.fatal && text.includes("\ufffd") && text.split("\ufffd").length > spelt()) {
      throw coded(
        TypeError,
        "ERR_ENCODING_INVALID_ENCODED_DATA",
        `The encoded data was not valid for encoding ${this.encoding}`,
      );
    }
    const dropsMark = this.#isAtStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#isAtStart = !options.stream || (this.#isAtStart && !text);
    return dropsMark ? text.slice(1) : text;
  }
}

module.exports = { TextDecoder, TextEncoder };
