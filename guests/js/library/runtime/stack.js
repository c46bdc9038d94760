// Stack traces in V8's form, and its wording for the engine's commonest errors.

/** @type {[RegExp, string][]} */
const WORDINGS = [
  [/^cannot read property ('.*') of (undefined|null)$/s, "Cannot read properties of $2 (reading $1)"],
  [/^cannot set property ('.*') of (undefined|null)$/s, "Cannot set properties of $2 (setting $1)"],
  [/^(\S+) is not initialized$/, "Cannot access '$1' before initialization"],
  [/^circular reference$/, "Converting circular structure to JSON"],
  [/^BigInt are forbidden in JSON.stringify$/, "Do not know how to serialize a BigInt"],
  [/^invalid array length$/, "Invalid array length"],
  [/^empty array$/, "Reduce of empty array with no initial value"],
  [/^Date value is NaN$/, "Invalid time value"],
];

/** @param {any} site */
function describeSite(site) {
  const place = `${site.getFileName()}:${site.getLineNumber()}:${site.getColumnNumber()}`;
  const name = site.getFunctionName();
  return `\n    at ${name && name !== "<eval>" ? `${name} (${place})` : place}`;
}

/** @param {any} error @param {any[]} sites */
function prepareStackTrace(error, sites) {
  const message = Object.getOwnPropertyDescriptor(error, "message")?.value;
  const wording = typeof message === "string" && error.name !== "Error" && WORDINGS.find(([own]) => own.test(message));
  if (wording) error.message = message.replace(...wording);
  const shown = sites.filter((site) => site.getFileName() && !site.getFileName().startsWith("node:"));
  const frames = shown.slice(0, 10).map(describeSite).join("");
  return Error.prototype.toString.call(error) + (frames || "\n    at node:internal");
}

module.exports = prepareStackTrace;
