// `node --test`. The files share one process, and one report.
const { basename, join, resolve } = require("../modules/path");
const test = require("../modules/test");
const { startImport } = require("../runtime/ecmascript");
const { files } = require("../runtime/files");
const { fail } = require("./options");

/** @param {string} directory @param {boolean} takesAll @returns {string[]} */
function search(directory, takesAll) {
  const isInTests = takesAll || basename(directory) === "test";
  return files.readdir(directory, { withFileTypes: true }).flatMap((/** @type {any} */ entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : search(path, isInTests);
    return /\.[cm]?js$/.test(path) && (isInTests || /^test(?:-.+)?\.[cm]?js$|.[._-]test\.[cm]?js$/.test(entry.name))
      ? [path]
      : [];
  });
}

/** @param {string[]} operands */
async function runTests(operands) {
  const paths = (operands.length > 0 ? operands : ["."]).map((operand) => resolve(operand));
  const missing = paths.find((path) => !files.exists(path));
  if (missing) fail(`Could not find '${missing}'`, 1);
  for (const path of paths.flatMap((path) => (files.stat(path).isDirectory() ? search(path, false) : [path])).sort()) {
    const before = test.countDeclared();
    if (before > 0) test.endFile();
    const loading = (async () => startImport(files.realpath(path)))();
    const hasLoaded = await loading.then(
      () => true,
      () => false,
    );
    // A file that declares no test is one itself.
    if (!hasLoaded || test.countDeclared() === before) test(path, () => loading);
  }
}

module.exports = runTests;
