const { refuseOptions } = require("../runtime/errors");
const { percentDecode } = require("../web/address");

/** @param {string} text @param {string} [separator] @param {string} [equals] @param {{ maxKeys?: number }} [options] */
function parse(text, separator, equals, options) {
  refuseOptions("querystring.parse", options, "decodeURIComponent");
  const most = options?.maxKeys ?? 1000;
  const fields = Object.create(null);
  for (const pair of typeof text === "string"
    ? text.split(separator || "&", most > 0 && Number.isFinite(most) ? most : undefined).filter(Boolean)
    : []) {
    const [first, ...rest] = pair.replaceAll("+", " ").split(equals || "=");
    const [name, value] = [percentDecode(first), percentDecode(rest.join(equals || "="))];
    if (Array.isArray(fields[name])) fields[name].push(value);
    else fields[name] = name in fields ? [fields[name], value] : value;
  }
  return fields;
}

/** @param {any} value */
const encode = (value) =>
  ["string", "boolean", "bigint"].includes(typeof value) || Number.isFinite(value) ? encodeURIComponent(value) : "";

/** @param {object} fields @param {string} [separator] @param {string} [equals] @param {object} [options] */
function stringify(fields, separator, equals, options) {
  refuseOptions("querystring.stringify", options, "encodeURIComponent");
  return Object.entries(fields ?? {})
    .flatMap(([name, values]) => [values].flat().map((value) => encode(name) + (equals || "=") + encode(value)))
    .join(separator || "&");
}

module.exports = {
  parse,
  stringify,
  decode: parse,
  encode: stringify,
  escape: encodeURIComponent,
  unescape: percentDecode,
};
