const { percentDecode } = require("../web/address");

/** @param {string} text @param {string} [separator] @param {string} [equals] */
function parse(text, separator, equals) {
  const fields = Object.create(null);
  for (const pair of typeof text === "string" ? text.split(separator || "&").filter(Boolean) : []) {
    const [first, ...rest] = pair.replaceAll("+", " ").split(equals || "=");
    const [name, value] = [percentDecode(first), percentDecode(rest.join(equals || "="))];
    fields[name] = name in fields ? [fields[name], value].flat() : value;
  }
  return fields;
}

/** @param {any} value */
const encode = (value) =>
  ["string", "boolean", "bigint"].includes(typeof value) || Number.isFinite(value) ? encodeURIComponent(value) : "";

/** @param {object} fields @param {string} [separator] @param {string} [equals] */
const stringify = (fields, separator, equals) =>
  Object.entries(fields ?? {})
    .flatMap(([name, values]) => [values].flat().map((value) => encode(name) + (equals || "=") + encode(value)))
    .join(separator || "&");

module.exports = {
  parse,
  stringify,
  decode: parse,
  encode: stringify,
  escape: encodeURIComponent,
  unescape: percentDecode,
};
