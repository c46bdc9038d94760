// The synchronous file functions, without their `Sync`. `fs` and `fs/promises` are both derived from them.
const native = require("../native");
const { bytesOf, codecOf, present } = require("./codecs");
const { readToEnd } = require("./contents");
const {
  abortError,
  check,
  coded,
  expectInteger,
  failureOf,
  modeOf,
  outOfRange,
  refuseOptions,
  systemError,
  unsupported,
  wrongType,
} = require("./errors");

const {
  O_RDONLY,
  O_WRONLY,
  O_RDWR,
  O_CREAT,
  O_EXCL,
  O_TRUNC,
  O_APPEND,
  S_IFMT,
  S_IFDIR,
  S_IFREG,
  S_IFLNK,
  S_IFCHR,
  S_IFIFO,
} = native.flags;
const constants = {
  F_OK: 0,
  R_OK: 4,
  W_OK: 2,
  X_OK: 1,
  COPYFILE_EXCL: 1,
  O_RDONLY,
  O_WRONLY,
  O_RDWR,
  O_CREAT,
  O_EXCL,
  O_TRUNC,
  O_APPEND,
  S_IFMT,
  S_IFDIR,
  S_IFREG,
  S_IFLNK,
  S_IFCHR,
  S_IFIFO,
};
["USR", "GRP", "OTH"].forEach((who, index) => {
  for (const what of "RWX") constants[`S_I${what}${who}`] = constants[`${what}_OK`] << (6 - 3 * index);
});

const COPY_BLOCK = 1 << 16;
const TYPE = Symbol("type");

/** @param {any} path @returns {string} */
function pathOf(path, name = "path") {
  const text = path?.href
    ? require("../modules/url").fileURLToPath(path)
    : path instanceof Uint8Array
      ? native.decode(path)
      : path;
  if (typeof text !== "string") throw wrongType(name, "of type string or an instance of Buffer or URL", path);
  if (text.includes("\0"))
    throw coded(
      TypeError,
      "ERR_INVALID_ARG_VALUE",
      `The argument '${name}' must be a string, Uint8Array, or URL without null bytes`,
    );
  return text;
}

/** @param {any} options or an encoding */
const optionsOf = (options) => (typeof options === "string" ? { encoding: options } : (options ?? {}));

/** The C side would take anything that is no number for 0, which is standard input. @param {unknown} fd */
const descriptorOf = (fd) => expectInteger("fd", fd);

/** @param {unknown} [size] */
const sizeOf = (size = 0) => Math.max(expectInteger("len", size, Number.NEGATIVE_INFINITY), 0);

/** A name in the encoding that the options ask for. @param {string} name @param {unknown} options */
function encodedName(name, options) {
  const { encoding } = optionsOf(options);
  return encoding ? present(bytesOf(name), encoding) : name;
}

/** @param {string | number} flag */
function flagsOf(flag) {
  if (typeof flag === "number") return flag;
  const [, kind, exclusive, both] = /^(r|[wa](?=(x?)))x?s?(\+?)$/.exec(flag) ?? [];
  if (!kind) throw coded(TypeError, "ERR_INVALID_ARG_VALUE", `The argument 'flags' is invalid. Received '${flag}'`);
  const creation = { r: 0, w: O_CREAT | O_TRUNC, a: O_CREAT | O_APPEND }[kind];
  return (both ? O_RDWR : kind === "r" ? O_RDONLY : O_WRONLY) | creation | (exclusive ? O_EXCL : 0);
}

class Entry {
  /** @returns {number} */
  get [TYPE]() {
    return 0;
  }
  isFile() {
    return this[TYPE] === S_IFREG;
  }
  isDirectory() {
    return this[TYPE] === S_IFDIR;
  }
  isSymbolicLink() {
    return this[TYPE] === S_IFLNK;
  }
  isCharacterDevice() {
    return this[TYPE] === S_IFCHR;
  }
  isFIFO() {
    return this[TYPE] === S_IFIFO;
  }
  isBlockDevice() {
    return false;
  }
  isSocket() {
    return false;
  }
}

class Stats extends Entry {
  /** @param {number[]} fields */
  constructor([dev, mode, nlink, ino, size, atimeMs, mtimeMs, ctimeMs, uid, gid]) {
    super();
    this.dev = dev;
    this.mode = mode;
    this.ino = ino;
    Object.assign(this, {
      nlink,
      uid,
      gid,
      rdev: 0,
      blksize: 4096,
      size,
      blocks: 8 * Math.ceil(size / 4096),
      atimeMs,
      mtimeMs,
      ctimeMs,
      birthtimeMs: ctimeMs,
    });
    for (const name of ["atime", "mtime", "ctime", "birthtime"]) this[name] = new Date(Math.round(this[`${name}Ms`]));
  }

  get [TYPE]() {
    return this.mode & S_IFMT;
  }
}

class Dirent extends Entry {
  #type;

  /** @param {string} name @param {number} type @param {string} parent */
  constructor(name, type, parent) {
    super();
    this.name = name;
    this.parentPath = this.path = parent;
    this.#type = type;
  }

  get [TYPE]() {
    return this.#type;
  }
}

/** @param {"stat" | "lstat"} call @returns {(path: unknown, options?: any) => any} */
const statWith = (call) => (path, options) => {
  refuseOptions(`fs.${call}`, options, "bigint");
  const result = native[call](pathOf(path));
  if (options?.throwIfNoEntry === false && ["ENOENT", "ENOTDIR"].includes(failureOf(result))) return undefined;
  return new Stats(check(result, call, pathOf(path)));
};

/** @template T @param {any} file a path, a descriptor or a handle @param {string} flag @param {any} mode @param {(fd: number) => T} use */
function withFile(file, flag, mode, use) {
  if (typeof (file?.fd ?? file) === "number") return use(file.fd ?? file);
  const fd = files.open(file, flag, mode);
  try {
    return use(fd);
  } finally {
    native.close(fd);
  }
}

/** In the order of their names. @param {string} path */
function entriesOf(path) {
  const flat = check(native.readdir(path), "scandir", path);
  const entries = Array.from(
    { length: flat.length / 2 },
    (_, index) => new Dirent(flat[2 * index], flat[2 * index + 1], path),
  );
  return entries.sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** Gives the first directory that it made. @param {string} path @param {number} mode @returns {string | undefined} */
function makeWithParents(path, mode) {
  const result = native.mkdir(path, mode);
  const parent = require("../modules/path").dirname(path);
  if (failureOf(result) === "EEXIST" && files.stat(path).isDirectory()) return undefined;
  if (failureOf(result) !== "ENOENT" || path === "" || parent === path)
    return check(result, "mkdir", path) === 0 ? path : undefined;
  const first = makeWithParents(parent, mode);
  if (!files.exists(path)) check(native.mkdir(path, mode), "mkdir", path);
  return first ?? path;
}

/** @param {string} path @param {boolean} isDirectory */
function removeAll(path, isDirectory) {
  if (!isDirectory) return files.unlink(path);
  for (const entry of entriesOf(path)) removeAll(`${path}/${entry.name}`, entry.isDirectory());
  files.rmdir(path);
}

/** @param {string} from @param {string} to @param {any} options */
function copyAll(from, to, options) {
  const isWanted = !options.filter || options.filter(from, to);
  if (isWanted instanceof Promise) throw unsupported("a filter of fs.cp that gives a promise");
  if (!isWanted) return;
  const { dirname, join, resolve } = require("../modules/path");
  const source = (options.dereference ? files.stat : files.lstat)(from);
  const exists = files.lstat(to, { throwIfNoEntry: false });
  if (source.isDirectory()) {
    if (!options.recursive)
      throw coded(
        Error,
        "ERR_FS_EISDIR",
        `Path is a directory: cp returned EISDIR (${from} is a directory (not copied)) ${from}`,
      );
    makeWithParents(to, 0o777);
    for (const { name } of entriesOf(from)) copyAll(join(from, name), join(to, name), options);
    if (!exists) files.chmod(to, source.mode & 0o7777);
  } else if (exists && options.force === false) {
    if (options.errorOnExist)
      throw coded(Error, "ERR_FS_CP_EEXIST", `Target already exists: cp returned EEXIST (${to} already exists) ${to}`);
  } else if (source.isSymbolicLink()) {
    if (exists) files.unlink(to);
    files.symlink(options.verbatimSymlinks ? files.readlink(from) : resolve(dirname(from), files.readlink(from)), to);
  } else {
    files.copyFile(from, to, options.mode);
    if (options.preserveTimestamps) files.utimes(to, source.atime, source.mtime);
  }
}

/** The part of a buffer that `read` or `write` is to use, and the position. @param {unknown} buffer @param {any[]} rest */
function spanOf(buffer, rest) {
  const { offset, length, position } =
    typeof rest[0] === "object" && rest[0] ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] };
  const bytes = bytesOf(buffer, undefined, "buffer").subarray(expectInteger("offset", offset ?? 0));
  if (length < 0 || length > bytes.length)
    throw outOfRange("length", length < 0 ? ">= 0" : `<= ${bytes.length}`, length);
  return /** @type {const} */ ([bytes.subarray(0, length ?? undefined), Number(position ?? -1)]);
}

/** @param {any} time a date, or seconds */
const millisecondsOf = (time) => (time instanceof Date ? time.getTime() : Number(time) * 1000);

/** @param {string} call @returns {(path: unknown) => void} */
const onPath = (call) => (path) => void check(native[call](pathOf(path)), call, pathOf(path));
/** @param {string} call @returns {(from: unknown, to: unknown) => void} */
const onPaths = (call) => (from, to) =>
  void check(native[call](pathOf(from), pathOf(to)), call, pathOf(from), pathOf(to));
/** @param {string} call @returns {(fd: number) => void} */
const onDescriptor = (call) => (fd) => void check(native[call](descriptorOf(fd)), call);

/** @type {Record<string, (...values: any[]) => any>} */
const files = {
  stat: statWith("stat"),
  lstat: statWith("lstat"),
  unlink: onPath("unlink"),
  rename: onPaths("rename"),
  link: onPaths("link"),
  symlink: onPaths("symlink"),
  close: onDescriptor("close"),
  fsync: onDescriptor("fsync"),
  fdatasync: onDescriptor("fsync"),
  open: (path, flag, mode) =>
    check(native.open(pathOf(path), flagsOf(flag ?? "r"), modeOf(mode ?? 0o666)), "open", pathOf(path)),
  fstat(fd, options) {
    refuseOptions("fs.fstat", options, "bigint");
    return new Stats(check(native.fstat(descriptorOf(fd)), "fstat"));
  },
  access: (path, mode) => void check(native.access(pathOf(path), mode ?? 0), "access", pathOf(path)),
  chmod: (path, mode) => void check(native.chmod(pathOf(path), modeOf(mode)), "chmod", pathOf(path)),
  fchmod: (fd, mode) => void check(native.fchmod(descriptorOf(fd), modeOf(mode)), "fchmod"),
  ftruncate: (fd, size) => void check(native.ftruncate(descriptorOf(fd), sizeOf(size)), "ftruncate"),
  truncate: (path, size) => withFile(path, "r+", undefined, (fd) => files.ftruncate(fd, size)),
  readlink: (path, options) => encodedName(check(native.readlink(pathOf(path)), "readlink", pathOf(path)), options),
  realpath: (path, options) =>
    encodedName(
      check(native.realpath(pathOf(path)), "lstat", require("../modules/path").resolve(pathOf(path))),
      options,
    ),
  utimes: (path, accessed, modified) =>
    void check(native.utimes(pathOf(path), millisecondsOf(accessed), millisecondsOf(modified)), "utime", pathOf(path)),
  read: (fd, buffer, ...rest) => check(native.read(descriptorOf(fd), ...spanOf(buffer, rest)), "read"),
  write(fd, data, ...rest) {
    descriptorOf(fd);
    if (typeof data === "string") return check(native.write(fd, bytesOf(data, rest[1]), rest[0] ?? -1), "write");
    return check(native.write(fd, ...spanOf(data, rest)), "write");
  },
  exists(path) {
    try {
      return native.access(pathOf(path), 0) === 0;
    } catch {
      return false;
    }
  },
  readFile(file, options) {
    const { encoding, flag, signal } = optionsOf(options);
    if (signal?.aborted) throw abortError(signal);
    codecOf(encoding);
    return present(withFile(file, flag ?? "r", undefined, readToEnd), encoding);
  },
  writeFile(file, data, options) {
    const { encoding, flag, mode, signal } = optionsOf(options);
    if (signal?.aborted) throw abortError(signal);
    const bytes = bytesOf(data, encoding);
    withFile(file, flag ?? "w", mode, (fd) => check(native.write(fd, bytes, -1), "write"));
  },
  appendFile: (file, data, options) =>
    files.writeFile(file, data, { ...optionsOf(options), flag: optionsOf(options).flag || "a" }),
  readdir(given, options) {
    const { withFileTypes, recursive, encoding } = optionsOf(options);
    const [root, { join, relative }] = [pathOf(given), require("../modules/path")];
    const entries = entriesOf(root);
    for (const entry of recursive ? entries : []) {
      if (entry.isDirectory()) for (const inner of entriesOf(join(entry.path, entry.name))) entries.push(inner);
    }
    if (withFileTypes) return entries;
    const names = entries.map(({ path, name }) => (path === root ? name : relative(root, join(path, name))));
    return encoding ? names.map((name) => encodedName(name, encoding)) : names;
  },
  mkdir(path, options) {
    const { recursive, mode = 0o777 } =
      typeof options === "object" && options ? options : { recursive: false, mode: options ?? undefined };
    return recursive
      ? makeWithParents(pathOf(path), modeOf(mode))
      : void check(native.mkdir(pathOf(path), modeOf(mode)), "mkdir", pathOf(path));
  },
  mkdtemp(prefix, options) {
    const digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    const path =
      pathOf(prefix) + Array.from({ length: 6 }, () => digits[Math.floor(Math.random() * digits.length)]).join("");
    const result = native.mkdir(path, 0o700);
    return failureOf(result) === "EEXIST"
      ? files.mkdtemp(prefix, options)
      : check(result, "mkdtemp", `${prefix}XXXXXX`) || encodedName(path, options);
  },
  rmdir: (path, options) =>
    options?.recursive && files.lstat(path).isDirectory() ? files.rm(path, { recursive: true }) : onPath("rmdir")(path),
  rm(path, options) {
    const found = files.lstat(path, { throwIfNoEntry: !options?.force });
    if (found?.isDirectory() && !options?.recursive)
      throw coded(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${path}`);
    if (found) removeAll(pathOf(path), found.isDirectory());
  },
  copyFile(from, to, how) {
    const fail = (/** @type {unknown} */ result) => check(result, "copyfile", pathOf(from), pathOf(to));
    const [source, target] = [new Stats(fail(native.stat(pathOf(from)))), native.stat(pathOf(to))];
    if (source.isDirectory()) throw systemError("EISDIR", "copyfile", pathOf(from), pathOf(to));
    if (!(how & constants.COPYFILE_EXCL) && source.dev === target[0] && source.ino === target[3]) return;
    withFile(from, "r", undefined, (input) => {
      const output = fail(native.open(pathOf(to), flagsOf(how & constants.COPYFILE_EXCL ? "wx" : "w"), 0o666));
      try {
        const block = new Uint8Array(COPY_BLOCK);
        for (let count = fail(native.read(input, block, -1)); count > 0; count = fail(native.read(input, block, -1))) {
          fail(native.write(output, block.subarray(0, count), -1));
        }
        native.fchmod(output, source.mode & 0o7777);
      } finally {
        native.close(output);
      }
    });
  },
  cp(from, to, options) {
    const { dirname, resolve } = require("../modules/path");
    const [source, target] = [pathOf(from, "src"), pathOf(to, "dest")];
    if (`${resolve(target)}/`.startsWith(`${resolve(source)}/`))
      throw coded(
        Error,
        "ERR_FS_CP_EINVAL",
        `Invalid src or dest: cp returned EINVAL (cannot copy ${source} to a subdirectory of self ${target}) ${target}`,
      );
    files.lstat(source);
    makeWithParents(dirname(target), 0o777);
    copyAll(source, target, options ?? {});
  },
};

module.exports = { Dirent, Stats, constants, files, optionsOf, pathOf };
