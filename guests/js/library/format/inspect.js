// Values as `console.log` and `util.inspect` show them.
const native = require("../native");
const { refuseOptions } = require("../runtime/errors");

const CUSTOM = Symbol.for("nodejs.util.inspect.custom");
const ESCAPES = { "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r", "\\": "\\\\", "'": "\\'" };
const COLORS = {
  special: [36, 39],
  number: [33, 39],
  bigint: [33, 39],
  boolean: [33, 39],
  undefined: [90, 39],
  null: [1, 22],
  string: [32, 39],
  symbol: [32, 39],
  date: [35, 39],
  regexp: [31, 39],
};
const BOXES = { Number, String, Boolean, BigInt, Symbol };

const defaultOptions = {
  showHidden: false,
  depth: 2,
  colors: false,
  customInspect: true,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  numericSeparator: false,
};

/** @typedef {{ base: string, open: string, close: string, list?: any, isCut?: boolean, keys: any[], items?: () => string[] }} Shape */

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
function quote(text) {
  const mark = ["'", '"', "`"].find((mark) => !text.includes(mark) && !(mark === "`" && text.includes("${"))) ?? "'";
  const escaped = text.replace(/[\p{Cc}\p{Cs}\\']/gu, (character) => {
    if (character === "'" && mark !== "'") return character;
    const hexadecimal = character.charCodeAt(0).toString(16);
    return (
      ESCAPES[character] ??
      (hexadecimal.length > 2 ? `\\u${hexadecimal}` : `\\x${hexadecimal.toUpperCase().padStart(2, "0")}`)
    );
  });
  return mark + escaped + mark;
}

/** @param {number} number */
const showNumber = (number) => (Object.is(number, -0) ? "-0" : `${number}`);

/** The name of the nearest class, or `null` for an object with no prototype. @param {any} value */
function constructorName(value) {
  for (let holder = value; holder; holder = Object.getPrototypeOf(holder)) {
    const maker = Object.getOwnPropertyDescriptor(holder, "constructor")?.value;
    if (typeof maker === "function" && maker.name && Object.prototype.isPrototypeOf.call(maker.prototype ?? {}, value))
      return String(maker.name);
  }
  const prototype = Object.getPrototypeOf(value);
  return prototype && `Object <${inspect(prototype, { depth: -1, customInspect: false })}>`;
}

/** @param {any} error @param {string | null} maker */
function describeError(error, maker) {
  let text = typeof error.stack === "string" && error.stack ? error.stack : Error.prototype.toString.call(error);
  const name = String(error.name ?? maker);
  const shownAs = name.endsWith("Error") && name !== "Error" ? name : maker;
  const first = /^[A-Z]\w*(?=:|\n {4}at|$)/.exec(text)?.[0];
  if (first?.endsWith("Error") && shownAs?.endsWith("Error") && !first.includes(shownAs)) {
    text = text.replace(first, shownAs.includes(first) ? shownAs : `${shownAs} [${first}]`);
  }
  return text.includes("\n    at") ? text : `[${text}]`;
}

class Inspector {
  indentation = 0;
  /** The level of the last object that was opened. */
  lastLevel = 0;
  /** @type {unknown[]} */ ancestors = [];
  /** @type {Map<unknown, number>} */ cycles = new Map();

  /** @param {any} options */
  constructor(options) {
    this.options = options;
    this.mostItems = options.maxArrayLength ?? Number.POSITIVE_INFINITY;
    this.depth = options.depth ?? Number.POSITIVE_INFINITY;
  }

  /** @param {string} text @param {string} style */
  paint = (text, style) =>
    this.options.colors && COLORS[style] ? `\x1b[${COLORS[style][0]}m${text}\x1b[${COLORS[style][1]}m` : text;

  /** @param {string} whole */
  string(whole) {
    const text = whole.slice(0, this.options.maxStringLength ?? undefined);
    const rest = text.length < whole.length ? `... ${counted(whole.length - text.length, "more character")}` : "";
    const isLong =
      this.options.compact !== true &&
      text.length > 16 &&
      text.length > this.options.breakLength - this.indentation - 4;
    const lines = isLong ? text.split(/(?<=\n)/) : [text];
    return (
      lines.map((line) => this.paint(quote(line), "string")).join(` +\n${" ".repeat(this.indentation + 2)}`) + rest
    );
  }

  /** @param {any} value */
  primitive(value) {
    if (typeof value === "string") return this.string(value);
    let text = typeof value === "number" ? showNumber(value) : typeof value === "bigint" ? `${value}n` : String(value);
    if (this.options.numericSeparator)
      text = text.replace(/^-?\d+/, (digits) => digits.replace(/\B(?=(?:\d{3})+$)/g, "_"));
    return this.paint(text, value === null ? "null" : typeof value);
  }

  /** @param {any} given @param {number} level @returns {string} */
  value(given, level) {
    if (Object(given) !== given) return this.primitive(given);
    const value = native.proxyTarget(given) ?? given;
    const custom = this.options.customInspect && value[CUSTOM];
    if (typeof custom === "function" && custom !== inspect && value.constructor?.prototype !== value) {
      const depth = this.options.depth === null ? null : this.depth - level;
      const shown = custom.call(given, depth, { ...this.options, depth, stylize: this.paint }, inspect);
      if (shown !== given) return typeof shown === "string" ? this.indent(shown) : this.value(shown, level);
    }
    if (!this.ancestors.includes(value)) return this.object(value, level);
    if (!this.cycles.has(value)) this.cycles.set(value, this.cycles.size + 1);
    return this.paint(`[Circular *${this.cycles.get(value)}]`, "special");
  }

  /** @param {string} text */
  indent(text) {
    return text.replaceAll("\n", `\n${" ".repeat(this.indentation)}`);
  }

  /** A value inside another. @param {unknown} value @param {number} level */
  inner(value, level) {
    this.indentation += 2;
    const text = this.value(value, level + 1);
    this.indentation -= 2;
    return text;
  }

  /** @param {any} owner @param {PropertyKey} key @param {number} level */
  slot(owner, key, level) {
    const { get, set, value } = Object.getOwnPropertyDescriptor(owner, key) ?? { value: owner[key] };
    if (!get && !set) return this.inner(value, level);
    return this.paint(get && set ? "[Getter/Setter]" : get ? "[Getter]" : "[Setter]", "special");
  }

  /** @param {any} owner @param {string | symbol} key @param {number} level */
  property(owner, key, level) {
    const isPlain = typeof key === "string" && Object.prototype.propertyIsEnumerable.call(owner, key);
    let name = `[${typeof key === "symbol" ? this.paint(key.toString(), "symbol") : key}]`;
    if (key === "__proto__") name = "['__proto__']";
    else if (isPlain) name = /^[a-zA-Z_][a-zA-Z_0-9]*$/.test(key) ? key : this.paint(quote(key), "string");
    return `${name}: ${this.slot(owner, key, level)}`;
  }

  /** The first of a collection's items. @param {Iterable<any>} all @param {number} size @param {(item: any) => string} show */
  some(all, size, show) {
    const shown = [];
    for (const item of all) {
      if (shown.length >= this.mostItems) break;
      shown.push(show(item));
    }
    return shown.length < size ? [...shown, `... ${counted(size - shown.length, "more item")}`] : shown;
  }

  /** @param {any[]} list @param {string[]} indices those that are not holes @param {number} level */
  elements(list, indices, level) {
    const shown = [];
    let next = 0;
    const skipTo = (/** @type {number} */ index) => {
      if (index > next && shown.length < this.mostItems) {
        shown.push(this.paint(`<${counted(index - next, "empty item")}>`, "undefined"));
        next = index;
      }
      return shown.length < this.mostItems;
    };
    for (const index of indices) {
      if (!skipTo(Number(index))) break;
      shown.push(this.slot(list, index, level));
      next++;
    }
    skipTo(list.length);
    return next < list.length ? [...shown, `... ${counted(list.length - next, "more item")}`] : shown;
  }

  /** @param {any} value @param {string | null} maker @param {string} tag */
  functionName(value, maker, tag) {
    const text = Function.prototype.toString.call(value);
    if (/^class\b[^(]*\{/.test(text) || /^class\s.*?\bextends\s/.test(text)) {
      const parent = Object.getPrototypeOf(value)?.name;
      return `[class ${(Object.hasOwn(value, "name") && value.name) || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
    }
    const kind = /Function$/.test(value[Symbol.toStringTag]) ? value[Symbol.toStringTag] : "Function";
    const more =
      (maker && maker !== kind && maker !== "Function" ? ` ${maker}` : "") + (tag && tag !== kind ? ` [${tag}]` : "");
    return `[${kind}${maker ? "" : " (null prototype)"}${value.name ? `: ${value.name}` : " (anonymous)"}]${more}`;
  }

  /**
   * @param {any} value @param {string | null} maker @param {string} tag
   * @param {(fallback: string, size?: string) => string} prefix @param {number} level @returns {Shape}
   */
  shapeOf(value, maker, tag, prefix, level) {
    const kind = native.className(value);
    const isShown = (/** @type {PropertyKey} */ key) =>
      this.options.showHidden || Object.prototype.propertyIsEnumerable.call(value, key);
    const names = ArrayBuffer.isView(value)
      ? []
      : this.options.showHidden
        ? Object.getOwnPropertyNames(value)
        : Object.keys(value);
    const keys = [...names, ...Object.getOwnPropertySymbols(value).filter(isShown)];
    const inner = (/** @type {unknown} */ item) => this.inner(item, level);
    /** @type {(items?: () => string[], open?: string) => Shape} */
    const braced = (items, open = prefix(kind)) => ({ base: "", open: `${open}{`, close: "}", keys, items });
    /** @type {(base: string) => Shape} */
    const based = (base) => ({ base, open: "{", close: "}", keys });
    /** @type {(open: string, items: () => string[]) => Shape} */
    const listed = (open, items) => ({
      base: "",
      open: `${open}[`,
      close: "]",
      keys,
      list: value,
      isCut: value.length > this.mostItems,
      items: value.length > 0 ? items : undefined,
    });
    const named = (/** @type {string} */ text) => (maker === kind && !tag ? text : prefix(kind) + text);

    if (Array.isArray(value) || kind === "Arguments") {
      const indices = keys.splice(0, names.findLastIndex((name) => /^(?:0|[1-9]\d*)$/.test(name)) + 1);
      const open =
        kind === "Arguments" ? "[Arguments] " : maker === "Array" && !tag ? "" : prefix("Array", `(${value.length})`);
      return listed(open, () => this.elements(value, /** @type {string[]} */ (indices), level));
    }
    if (typeof value === "function") return based(this.paint(this.functionName(value, maker, tag), "special"));
    if (kind === "Error" || value instanceof Error) {
      const text = describeError(value, maker);
      const isRepeated = (/** @type {any} */ key) =>
        ["name", "message", "stack"].includes(key) && text.includes(value[key]);
      const hidden = ["cause", "errors"].filter((key) => Object.hasOwn(value, key) && !keys.includes(key));
      return { ...based(this.indent(text)), keys: [...keys.filter((key) => !isRepeated(key)), ...hidden] };
    }
    if (Object.hasOwn(BOXES, kind)) {
      const primitive = BOXES[kind].prototype.valueOf.call(value);
      if (kind === "String") keys.splice(0, primitive.length);
      return based(
        this.paint(`[${kind}${maker === kind ? "" : ` (${maker})`}: ${inspect(primitive)}]`, typeof primitive),
      );
    }
    switch (kind) {
      case "Map":
      case "Set": {
        const entries = (kind === "Map" ? Map : Set).prototype.entries.call(value);
        const show = (/** @type {unknown[]} */ [key, item]) =>
          kind === "Map" ? `${inner(key)} => ${inner(item)}` : inner(item);
        return braced(
          value.size > 0 ? () => this.some(entries, value.size, show) : undefined,
          prefix(kind, `(${value.size})`),
        );
      }
      case "Map Iterator":
      case "Set Iterator": {
        const [isEntries, ...items] = native.remaining(value);
        return braced(
          () => this.some(items, items.length, inner),
          `[${isEntries ? kind.replace("Iterator", "Entries") : kind}] `,
        );
      }
      case "RegExp":
        return based(this.paint(named(RegExp.prototype.toString.call(value)), "regexp"));
      case "Date":
        return based(this.paint(named(Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString()), "date"));
      case "WeakMap":
      case "WeakSet":
        return braced(() => [this.paint("<items unknown>", "special")]);
      case "WeakRef":
        return braced(() => [inner(value.deref())]);
      case "Promise": {
        const [state, result] = native.promiseState(value);
        const mark = this.paint(`<${state}>`, "special");
        return braced(() => [
          state === "pending" ? mark : state === "rejected" ? `${mark} ${inner(result)}` : inner(result),
        ]);
      }
      case "ArrayBuffer":
      case "SharedArrayBuffer":
        return braced(() => [
          `[Uint8Contents]: <${showBytes(new Uint8Array(value), this.mostItems)}>`,
          `byteLength: ${inner(value.byteLength)}`,
        ]);
      case "DataView":
        return braced(() => ["byteLength", "byteOffset", "buffer"].map((key) => `${key}: ${inner(value[key])}`));
    }
    if (ArrayBuffer.isView(value)) {
      const list = /** @type {any} */ (value);
      return listed(prefix(kind, `(${list.length})`), () => this.some(list, list.length, inner));
    }
    if (!maker && tag === "Module") return braced(undefined, "[Module: null prototype] ");
    return braced(undefined, maker === "Object" && !tag ? "" : prefix("Object"));
  }

  /** @param {any} value @param {number} level */
  object(value, level) {
    const maker = constructorName(value);
    const ownTag = value[Symbol.toStringTag];
    const tag =
      typeof ownTag === "string" &&
      ownTag !== maker &&
      !Object.prototype.propertyIsEnumerable.call(value, Symbol.toStringTag)
        ? ownTag
        : "";
    /** @param {string} fallback */
    const prefix = (fallback, size = "") =>
      (maker ? `${maker}${size} ` : `[${fallback}${size}: null prototype] `) + (tag ? `[${tag}] ` : "");
    const shape = this.shapeOf(value, maker, tag, prefix, level);
    if (!shape.items && shape.keys.length === 0) return shape.base || shape.open + shape.close;
    if (level > this.depth) {
      const name = prefix(Array.isArray(value) ? "Array" : "Object").trimEnd();
      return this.paint(maker ? `[${name}]` : name, "special");
    }
    this.ancestors.push(value);
    this.lastLevel = level;
    const items = shape.items?.() ?? [];
    const properties = shape.keys.map((key) => this.property(value, key, level));
    this.ancestors.pop();
    const { sorted } = this.options;
    const order = (/** @type {string[]} */ texts) =>
      sorted ? texts.sort(sorted === true ? undefined : sorted) : texts;
    const entries = shape.list ? [...items, ...order(properties)] : order([...items, ...properties]);
    if (this.cycles.has(value))
      shape.base = `${this.paint(`<ref *${this.cycles.get(value)}>`, "special")} ${shape.base}`.trimEnd();
    return require("./layout").layOut(shape, entries, this.lastLevel - level, {
      ...this.options,
      indentation: this.indentation,
    });
  }
}

/** @param {Uint8Array} bytes @param {number} most */
function showBytes(bytes, most) {
  const shown = Array.from(bytes.subarray(0, most), (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  return bytes.length > most ? `${shown} ... ${counted(bytes.length - most, "more byte")}` : shown;
}

/** @param {unknown} value @param {any} [options] or whether to show hidden properties @param {number} [depth] @param {boolean} [colors] */
function inspect(value, options, depth, colors) {
  refuseOptions("util.inspect", options, "getters", "showProxy");
  const given =
    typeof options === "object" ? options : { showHidden: options, colors, ...(depth !== undefined && { depth }) };
  return new Inspector({ ...inspect.defaultOptions, ...given }).value(value, 0);
}
inspect.custom = CUSTOM;
inspect.defaultOptions = defaultOptions;

/** @param {any} value @param {(value: any) => number} convert */
const asNumber = (value, convert) =>
  typeof value === "bigint" ? `${value}n` : typeof value === "symbol" ? "NaN" : showNumber(convert(value));

/** @type {Record<string, (value: any, options: object) => string>} */
const SPECIFIERS = {
  s(value, options) {
    if (typeof value === "number" || typeof value === "bigint") return asNumber(value, Number);
    const hasOwnText = typeof value?.toString === "function" && !String(value.toString).includes("[native code]");
    return typeof value !== "object" || hasOwnText
      ? String(value)
      : inspect(value, { ...options, depth: 0, colors: false });
  },
  d: (value) => asNumber(value, Number),
  i: (value) => asNumber(value, Number.parseInt),
  f: (value) => asNumber(value, Number.parseFloat),
  j(value) {
    try {
      return `${JSON.stringify(value)}`;
    } catch (error) {
      if (/circular/.test(error.message)) return "[Circular]";
      throw error;
    }
  },
  o: (value, options) => inspect(value, { ...options, showHidden: true, depth: 4 }),
  O: (value, options) => inspect(value, options),
  c: () => "",
};

/** @param {object | undefined} options @param {unknown[]} values */
function formatWithOptions(options, ...values) {
  let [text, used] = ["", 0];
  if (typeof values[0] === "string") {
    [text, used] = [values[0], 1];
    if (values.length > 1 && text.includes("%")) {
      text = text.replace(/%([sdifjoOc%])/g, (whole, letter) =>
        letter === "%" ? "%" : used < values.length ? SPECIFIERS[letter](values[used++], options) : whole,
      );
    }
  }
  for (; used < values.length; used++) {
    const value = values[used];
    const isSimple = typeof value === "string" || (typeof value === "number" && value !== 0 && !options);
    text += (used > 0 ? " " : "") + (isSimple ? value : inspect(value, options));
  }
  return text;
}

/** @param {unknown[]} values */
const format = (...values) => formatWithOptions(undefined, ...values);

module.exports = { format, formatWithOptions, inspect, showBytes };
