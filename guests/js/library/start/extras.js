// What QuickJS's `std` and `os` have on Linux and leave out under WASI, with QuickJS's conventions for errors.
const native = require("../native");
const { failureOf, lacking, refuseOptions } = require("../runtime/errors");

const NOT_STARTED = 127;

/** @type {any} */
const globals = globalThis;

/** `[value, errno]`. @param {unknown} result @param {unknown} absent */
const pair = (result, absent) => (failureOf(result) ? [absent, -result] : [result, 0]);

/** @param {string} path */
function lstat(path) {
  const [fields, errno] = /** @type {[number[], number]} */ (pair(native.lstat(path), null));
  if (!fields) return [null, errno];
  const [dev, mode, nlink, ino, size, atime, mtime, ctime, uid, gid] = fields.map(Math.floor);
  return [{ dev, ino, mode, nlink, uid, gid, rdev: 0, size, blocks: Math.ceil(size / 512), atime, mtime, ctime }, 0];
}

/** @param {number} pid @param {number} options */
function waitpid(pid, options) {
  const status = native.wait(pid, options & os.WNOHANG ? 0 : 1);
  return status === undefined ? [0, 0] : status < 0 ? [status, 0] : [pid, status];
}

/** Gives the status, or a signal's number negated, or with `block: false` the child's id. @param {string[]} words @param {any} [options] */
function exec(words, options = {}) {
  refuseOptions("os.exec", options, "uid", "gid", "groups");
  const {
    block = true,
    usePath = true,
    file = words[0],
    cwd = ".",
    env = globals.std.getenviron(),
    stdin = 0,
    stdout = 1,
    stderr = 2,
  } = options;
  globals.std.out.flush();
  const environment = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const path = usePath || file.includes("/") ? file : `./${file}`;
  const pid = native.spawn(path, words.map(String), environment, require("../modules/path").resolve(cwd), [
    stdin,
    stdout,
    stderr,
  ]);
  if (!block) return pid;
  const status = pid < 0 ? NOT_STARTED << 8 : native.wait(pid, 1);
  return status & 127 ? -(status & 127) : status >> 8;
}

/** @param {string} command @param {string} mode */
function popen(command, mode) {
  if (mode !== "r" && mode !== "w") throw new TypeError("invalid file mode");
  const [ours, theirs] = mode === "r" ? os.pipe() : os.pipe().reverse();
  const pid = exec(["/bin/sh", "-c", command], { block: false, [mode === "r" ? "stdout" : "stdin"]: theirs });
  native.close(theirs);
  const file = globals.std.fdopen(ours, mode);
  const { close } = file;
  file.close = () => {
    close.call(file);
    return native.wait(pid, 1);
  };
  return file;
}

function tmpfile() {
  const path = `/tmp/js-${native.getpid()}-${Math.random().toString(36).slice(2)}`;
  const file = globals.std.open(path, "w+x");
  native.unlink(path);
  return file;
}

const os = {
  WNOHANG: 1,
  S_IFLNK: native.flags.S_IFLNK,
  chmod: native.chmod,
  getpid: native.getpid,
  kill: native.kill,
  symlink: native.symlink,
  exec,
  lstat,
  waitpid,
  pipe: () => /** @type {number[]} */ (pair(native.pipe(), null)[0]),
  readlink: (/** @type {string} */ path) => pair(native.readlink(path), ""),
  realpath: (/** @type {string} */ path) => pair(native.realpath(path), ""),
};

module.exports = {
  os: lacking(os, "os.", "Worker cputime dup dup2 mkdtemp mkstemp ttyGetWinSize ttySetRaw"),
  std: lacking({ popen, tmpfile }, "std.", "urlGet"),
  bjson: {},
};
