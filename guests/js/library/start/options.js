// Command lines. Options end at the first operand, since the rest belongs to the script.
const native = require("../native");
const { UNSUPPORTED_STATUS, unsupported } = require("../runtime/errors");

const program = native.argv[0].slice(native.argv[0].lastIndexOf("/") + 1);

/** @param {string} message @param {number} status @returns {never} */
function fail(message, status) {
  native.write(2, `${program}: ${message}\n`, -1);
  return native.exit(status);
}

/** @param {string} text @returns {never} */
function answer(text) {
  native.write(1, `${text}\n`, -1);
  return native.exit(0);
}

/** @param {string} what @returns {never} */
const refuse = (what) => fail(unsupported(what).message, UNSUPPORTED_STATUS);

/**
 * Gives each option to `take`, with a function for its value, and returns the operands.
 * @param {(option: string, value: () => string, upcoming: string | undefined) => void} take
 * @param {number} status for an option that lacks its value
 */
function parse(take, status) {
  const words = native.argv.slice(1);
  while (words.length > 0 && words[0].startsWith("-") && words[0] !== "-") {
    const word = words.shift();
    if (word === "--") break;
    const equals = word.startsWith("--") ? word.indexOf("=") : -1;
    const option = equals < 0 ? word : word.slice(0, equals);
    const attached = equals < 0 ? undefined : word.slice(equals + 1);
    take(
      option,
      () => attached ?? words.shift() ?? fail(`${option} requires an argument`, status),
      attached ?? words[0],
    );
  }
  return words;
}

module.exports = { answer, fail, parse, program, refuse };
