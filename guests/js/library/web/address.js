// `URL` and `URLSearchParams`, after the WHATWG standard. Host names outside ASCII are refused.
const native = require("../native");
const { coded, unsupported } = require("../runtime/errors");

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** The special schemes, with their ports. @type {Record<string, string>} */
const SPECIAL = { "http:": "80", "https:": "443", "ws:": "80", "wss:": "443", "ftp:": "21", "file:": "" };

/** What each part escapes. */
const UNSAFE = {
  opaque: /[^ -~]+/g,
  hash: /[^!-~]+|["<>`]/g,
  search: /[^!-~]+|["#<>]/g,
  specialSearch: /[^!-~]+|["#<>']/g,
  path: /[^!-~]+|["#<>?`{}]/g,
  user: /[^!-~]+|["#<>?`{}/:;=@[\\\]^|]/g,
  form: /[^\w*.\- ]+/g,
};

/** @param {string} text @param {RegExp} unsafe */
const percentEncode = (text, unsafe) =>
  text.replace(unsafe, (run) => /** @type {any} */ (native.encode(run)).toHex().toUpperCase().replace(/../g, "%$&"));

/** @param {string} text */
const percentDecode = (text) =>
  text.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
    native.decode(/** @type {any} */ (Uint8Array).fromHex(run.replaceAll("%", ""))),
  );

/** Tells a `URLSearchParams` its pairs, and whom to tell of changes. */
const ATTACH = Symbol("attach");

class URLSearchParams {
  /** @type {string[][]} */ #pairs = [];
  #onChange = () => {};

  /** @param {any} [source] */
  constructor(source = "") {
    if (Object(source) !== source) this[ATTACH](`${source}`, this.#onChange);
    else
      this.#pairs = Array.from(source[Symbol.iterator] ? source : Object.entries(source), ([name, value]) => [
        `${name}`,
        `${value}`,
      ]);
  }

  /** @param {string} text @param {() => void} onChange */
  [ATTACH](text, onChange) {
    const fields = text.replace(/^\?/, "").replaceAll("+", " ").split("&").filter(Boolean);
    this.#pairs = fields.map((field) => /^([^=]*)=?(.*)$/s.exec(field).slice(1).map(percentDecode));
    this.#onChange = onChange;
  }

  /** @param {unknown} name @param {unknown} [value] */
  #matcher = (name, value) => (/** @type {string[]} */ pair) =>
    pair[0] === `${name}` && (value === undefined || pair[1] === `${value}`);

  /** @param {string[][]} pairs */
  #replace(pairs) {
    this.#pairs = pairs;
    this.#onChange();
  }

  get size() {
    return this.#pairs.length;
  }
  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }
  /** @param {unknown} name */
  get(name) {
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }
  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value);
  }
  /** @param {unknown} name @param {unknown} [value] */
  has(name, value) {
    return this.#pairs.some(this.#matcher(name, value));
  }
  /** @param {unknown} name @param {unknown} [value] */
  delete(name, value) {
    this.#replace(this.#pairs.filter((pair) => !this.#matcher(name, value)(pair)));
  }
  sort() {
    this.#replace(this.#pairs.sort(([one], [other]) => Number(one > other) - Number(one < other)));
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) {
    this.#pairs.push([`${name}`, `${value}`]);
    this.#onChange();
  }

  /** @param {unknown} name @param {unknown} value */
  set(name, value) {
    const first = this.#pairs.find(this.#matcher(name));
    if (!first) return this.append(name, value);
    first[1] = `${value}`;
    this.#replace(this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]));
  }

  /** @param {Function} visit @param {unknown} [self] */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }
  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }
  keys() {
    return this.#pairs.map(([name]) => name).values();
  }
  values() {
    return this.#pairs.map(([, value]) => value).values();
  }
  [Symbol.iterator]() {
    return this.entries();
  }
  toString() {
    return this.#pairs
      .map((pair) => pair.map((text) => percentEncode(text, UNSAFE.form).replaceAll(" ", "+")).join("="))
      .join("&");
  }

  /** @param {number} _ @param {object} options @param {Function} inspect */
  [INSPECT](_, options, inspect) {
    const pairs = this.#pairs.map((pair) => pair.map((text) => inspect(text, options)).join(" => "));
    return `URLSearchParams {${pairs.length > 0 ? ` ${pairs.join(", ")} ` : ""}}`;
  }
}

/** @param {string} path */
function normalPath(path) {
  const names = [];
  const given = percentEncode(path, UNSAFE.path).split("/").slice(1);
  given.forEach((name, index) => {
    const dots = name.replace(/%2e/gi, ".");
    if (dots === "..") names.pop();
    if (dots !== "." && dots !== "..") names.push(name);
    else if (index === given.length - 1) names.push("");
  });
  return names.map((name) => `/${name}`).join("");
}

/** @param {string} text @param {boolean} isSpecial @returns {string | undefined} */
function normalHost(text, isSpecial) {
  if (text.startsWith("[")) return /^\[[\da-f:.]+\]$/i.test(text) ? text.toLowerCase() : undefined;
  const host = isSpecial ? percentDecode(text).toLowerCase() : percentEncode(text, UNSAFE.opaque);
  if (/[\p{Cc} #/:<>?@[\\\]^|]/u.test(host) || (isSpecial && host.includes("%"))) return undefined;
  if (/[^ -~]/.test(host)) throw unsupported("a host name outside ASCII");
  if (!isSpecial || !/(?:^|\.)(?:\d+|0x[\da-f]*)\.?$/.test(host)) return host;
  const numbers = host
    .replace(/\.$/, "")
    .split(".")
    .map((part) => Number(part.replace(/^0(?=\d)/, "0o")));
  const last = numbers.pop();
  if (numbers.length > 3 || !numbers.every((number) => number < 256) || !(last < 256 ** (4 - numbers.length)))
    return undefined;
  return [0, 1, 2, 3].map((index) => numbers[index] ?? Math.floor(last / 256 ** (3 - index)) % 256).join(".");
}

/** `search` and `hash` keep their marks, and `hostname` is `undefined` if there is no authority. @typedef {Record<string, string | undefined>} Parts */

/** @param {string} text @param {string} protocol @returns {Parts | undefined} */
function parseAuthority(text, protocol) {
  const [, user = "", password = "", host, digits = ""] =
    /^(?:([^:]*)(?::(.*))?@)?(\[.*\]|[^:@]*)(?::(\d*))?$/s.exec(text) ?? [];
  const hostname = host === undefined ? undefined : normalHost(host, protocol in SPECIAL);
  if (hostname === undefined || Number(digits) > 65535 || (SPECIAL[protocol] && !hostname)) return undefined;
  const port = digits && `${Number(digits)}` !== SPECIAL[protocol] ? `${Number(digits)}` : "";
  const isLocalFile = protocol === "file:" && hostname === "localhost";
  return {
    username: percentEncode(user, UNSAFE.user),
    password: percentEncode(password, UNSAFE.user),
    hostname: isLocalFile ? "" : hostname,
    port,
  };
}

/** @param {string} input @param {Parts} [given] @returns {Parts | undefined} */
function parse(input, given) {
  const [, scheme, rest, query, fragment = ""] = /^([a-z][a-z\d+.-]*:)?([^?#]*)(\?[^#]*)?(#.*)?$/is.exec(
    input.replace(/^[\0- ]+|[\0- ]+$|[\t\n\r]/g, ""),
  );
  const protocol = scheme?.toLowerCase() ?? given?.protocol;
  if (!protocol) return undefined;
  const isSpecial = protocol in SPECIAL;
  const base = !scheme || (isSpecial && given?.protocol === protocol) ? given : undefined;
  const body = isSpecial ? rest.replaceAll("\\", "/") : rest;
  const search = query && percentEncode(query, isSpecial ? UNSAFE.specialSearch : UNSAFE.search);
  const ending = { protocol, search: search ?? "", hash: percentEncode(fragment, UNSAFE.hash) };
  if (body.startsWith("//") || (SPECIAL[protocol] && !base)) {
    const [, authority, path] = (SPECIAL[protocol] ? /^\/*([^/]*)(.*)$/s : /^\/\/([^/]*)(.*)$/s).exec(body);
    const parts = parseAuthority(authority, protocol);
    return parts && { ...parts, ...ending, pathname: normalPath(path || (isSpecial ? "/" : "")) };
  }
  if (!base) {
    const pathname =
      isSpecial || body.startsWith("/") ? normalPath(body.replace(/^\/?/, "/")) : percentEncode(body, UNSAFE.opaque);
    return { username: "", password: "", hostname: isSpecial ? "" : undefined, port: "", pathname, ...ending };
  }
  if (base.hostname === undefined && !base.pathname.startsWith("/") && (body || query || !fragment)) return undefined;
  if (!body) return { ...base, ...ending, search: search ?? base.search };
  return {
    ...base,
    ...ending,
    pathname: normalPath(
      body.startsWith("/") ? body : `${base.pathname.slice(0, Math.max(base.pathname.lastIndexOf("/"), 0))}/${body}`,
    ),
  };
}

/** @param {Parts} parts */
function textOf({ protocol, username, password, hostname, port, pathname, search, hash }) {
  const user = username || password ? `${username}${password && `:${password}`}@` : "";
  return `${protocol}${hostname === undefined ? "" : `//${user}${hostname}${port && `:${port}`}`}${pathname}${search}${hash}`;
}

/** @param {unknown} input @param {unknown} [base] */
function parseAgainst(input, base) {
  const given = base === undefined ? undefined : parse(`${base}`);
  return base === undefined || given ? parse(`${input}`, given) : undefined;
}

/** @param {string} mark @param {string} text */
const marked = (mark, text) => (text && !text.startsWith(mark) ? mark + text : text);

/** How an assigned value is written into the URL's text, if it is taken at all. @type {Record<string, (value: string) => string | undefined>} */
const WRITERS = {
  protocol: (value) => `${value.split(":")[0]}:`,
  username: (value) => percentEncode(value, UNSAFE.user),
  password: (value) => percentEncode(value, UNSAFE.user),
  hostname: (value) => /^(?:\[.*\]|[^:@/?#]*)(?=[/?#]|$)/.exec(value)?.[0],
  port: (value) => /^\d+|^$/.exec(value)?.[0],
  pathname: (value) => marked("/", percentEncode(value, UNSAFE.path)),
  search: (value) => marked("?", percentEncode(value, UNSAFE.search)),
  hash: (value) => marked("#", percentEncode(value, UNSAFE.hash)),
};

class URL {
  /** @type {Parts} */ #parts;
  #query = new URLSearchParams();

  static {
    for (const [name, write] of Object.entries(WRITERS)) {
      Object.defineProperty(URL.prototype, name, {
        get() {
          const part = this.#parts[name] ?? "";
          return (name === "search" || name === "hash") && part.length === 1 ? "" : part;
        },
        set(value) {
          const part = write(`${value}`);
          if (part !== undefined) this.#adopt(parse(textOf({ ...this.#parts, [name]: part })) ?? this.#parts);
        },
        enumerable: true,
      });
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  constructor(input, base) {
    const parts = parseAgainst(input, base);
    if (!parts) throw Object.assign(coded(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: `${input}` });
    this.#adopt(parts);
  }

  /** @param {Parts} parts */
  #adopt(parts) {
    this.#parts = parts;
    this.#query[ATTACH](parts.search, () => Object.assign(parts, { search: marked("?", `${this.#query}`) }));
  }

  /** @param {unknown} input @param {unknown} [base] */
  static canParse(input, base) {
    return parseAgainst(input, base) !== undefined;
  }
  get href() {
    return textOf(this.#parts);
  }
  set href(text) {
    this.#adopt(new URL(text).#parts);
  }
  get host() {
    return (this.#parts.hostname ?? "") + (this.#parts.port && `:${this.#parts.port}`);
  }
  set host(text) {
    const [, hostname, port = this.#parts.port] = /^(.*?)(?::(\d+))?$/s.exec(text);
    Object.assign(this, { hostname, port });
  }
  get origin() {
    return SPECIAL[this.#parts.protocol] ? `${this.#parts.protocol}//${this.host}` : "null";
  }
  get searchParams() {
    return this.#query;
  }
  get [Symbol.toStringTag]() {
    return "URL";
  }
  toString() {
    return this.href;
  }
  toJSON() {
    return this.href;
  }

  /** @param {number} _ @param {object} options @param {Function} inspect */
  [INSPECT](_, options, inspect) {
    const names = "href origin protocol username password host hostname port pathname search searchParams hash".split(
      " ",
    );
    return `URL ${inspect(Object.fromEntries(names.map((name) => [name, this[name]])), options)}`;
  }
}

module.exports = { URL, URLSearchParams, percentDecode };
