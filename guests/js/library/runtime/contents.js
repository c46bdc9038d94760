// Whole files.
const native = require("../native");
const { check } = require("./errors");

const SIZE_FIELD = 4;
const SMALLEST_READ = 8192;

/** @param {number} fd */
function readToEnd(fd) {
  let bytes = new Uint8Array(Math.max(check(native.fstat(fd), "fstat")[SIZE_FIELD] + 1, SMALLEST_READ));
  for (let length = 0; ;) {
    if (length === bytes.length) bytes = new Uint8Array(bytes.buffer.transfer(length * 2));
    const count = check(native.read(fd, bytes.subarray(length), -1), "read");
    if (count === 0) return new Uint8Array(bytes.buffer.transfer(length));
    length += count;
  }
}

/** A program's text, without any byte order mark. @param {string | number} file a path or a descriptor */
function readSource(file) {
  const fd = typeof file === "number" ? file : check(native.open(file, native.flags.O_RDONLY, 0), "open", file);
  try {
    const text = native.decode(readToEnd(fd));
    return text.startsWith("\ufeff") ? text.slice(1) : text;
  } finally {
    if (fd !== file) native.close(fd);
  }
}

/** Whether the text can only be an ES module. @param {string} source @param {(source: string) => string} wrap */
function needsModule(source, wrap = (source) => source) {
  if (!/\b(?:import|export|await)\b/.test(source)) return false;
  try {
    native.evaluate(wrap(source), "", native.flags.COMPILE_ONLY);
    return false;
  } catch {
    return /\bimport\b(?!\s*\()|\b(?:export|await)\b/.test(source);
  }
}

module.exports = { needsModule, readSource, readToEnd };
