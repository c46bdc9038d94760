const { expect, lacking } = require("../runtime/errors");
const { Dirent, Stats, constants, files } = require("../runtime/files");
const { lazy, lazyFrom } = require("../runtime/lazy");
const loop = require("../runtime/loop");

/** The work is done at once, and the callback comes in the next turn. @param {string} name */
const withCallback =
  (name) =>
  (/** @type {any[]} */ ...values) => {
    const callback = name === "close" && values.length === 1 ? () => {} : expect("cb", "function", values.pop());
    let outcome;
    try {
      const result = files[name](...values);
      outcome =
        name === "exists"
          ? [result]
          : name === "read" || name === "write"
            ? [null, result, values[1]]
            : result === undefined
              ? [null]
              : [null, result];
    } catch (error) {
      if (error.code?.startsWith("ERR_INVALID")) throw error;
      outcome = [error];
    }
    loop.completions.push(() => callback(...outcome));
  };

/** @type {any} */
const fs = { constants, Dirent, Stats };
for (const name of Object.keys(files)) {
  fs[`${name}Sync`] = files[name];
  fs[name] = withCallback(name);
}
for (const name of ["F_OK", "R_OK", "W_OK", "X_OK"]) fs[name] = constants[name];
fs.realpathSync.native = fs.realpathSync;
lazy(fs, "promises", () => require("./fs_promises"), true);
lazyFrom(fs, "createReadStream createWriteStream", () => require("../runtime/pipes"), true);

const LACKING = "chown fchown lchown futimes lutimes opendir readv statfs writev";
module.exports = lacking(
  fs,
  "fs.",
  `${LACKING} ${LACKING.replaceAll(/\w+/g, "$&Sync")} openAsBlob unwatchFile watch watchFile`,
);
