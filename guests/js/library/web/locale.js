// The part of `Intl` that scripts use most, for `en-US` and UTC. The engine has none of it.
const { lacking, unsupported } = require("../runtime/errors");

/** @param {string} owner @param {any} locales @param {any} options @param {string} known the options that are built */
function accept(owner, locales, options, known) {
  const [locale = "en"] = [locales ?? []].flat();
  if (!/^(?:en(?:-US)?|default)$/i.test(locale)) throw unsupported(`the locale '${locale}'`);
  const stray = Object.keys(options ?? {}).find(
    (name) => options[name] !== undefined && !known.split(" ").includes(name),
  );
  if (stray) throw unsupported(`the option ${stray} of ${owner}`);
  return options ?? {};
}

/** The order of ASCII's characters that are not letters, in Unicode's root collation. */
const BEFORE_LETTERS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789";
/** Marks, in the order that they break ties. */
const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304";
/** Letters that Unicode does not decompose, but sorts as if it did. */
const EXPANSIONS = { ß: "ss\u0335", æ: "ae\u0335", œ: "oe\u0335", ø: "o\u0338", ł: "l\u0335", đ: "d\u0335" };

/** Three texts, which order by letters, then accents, then case. @param {string} text @param {boolean} isNumeric */
function sortKeys(text, isNumeric) {
  let [letters, accents, cases] = ["", "", ""];
  const padded = isNumeric ? text.replace(/\d+/g, (digits) => digits.replace(/^0+/, "").padStart(40, "0")) : text;
  for (const character of padded.normalize("NFD")) {
    const lower = character.toLowerCase();
    for (const part of EXPANSIONS[lower] ?? lower) {
      const isLatin = part >= "a" && part <= "z";
      if (!isLatin && part >= "\u0300" && part <= "\u036f") {
        accents += ACCENTS.includes(part) ? String.fromCharCode(2 + ACCENTS.indexOf(part)) : part;
        continue;
      }
      const rank = isLatin ? -1 : BEFORE_LETTERS.indexOf(part);
      letters +=
        rank >= 0
          ? String.fromCharCode(2 * rank)
          : isLatin || /\p{L}/u.test(part)
            ? part
            : `${String.fromCharCode(2 * BEFORE_LETTERS.indexOf("$") - 1)}${part}`;
      accents += "\x01";
      cases += lower === character ? "0" : "1";
    }
  }
  return [letters.replace(/[a-z]/g, (letter) => String.fromCharCode(letter.charCodeAt(0) + 32)), accents, cases];
}

/** @param {unknown} [locales] @param {object} [options] */
function Collator(locales, options) {
  const { numeric, sensitivity = "variant" } = accept("Intl.Collator", locales, options, "numeric sensitivity");
  const levels = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] }[sensitivity];
  /** @param {unknown} one @param {unknown} other */
  const compare = (one, other) => {
    const [left, right] = [sortKeys(`${one}`, numeric), sortKeys(`${other}`, numeric)];
    const level = levels.find((/** @type {number} */ level) => left[level] !== right[level]);
    return level === undefined ? 0 : left[level] < right[level] ? -1 : 1;
  };
  return { compare };
}

const CURRENCIES = { USD: "$", EUR: "€", GBP: "£", INR: "₹" };

/** Rounds the shortest decimal form half away from zero, as ICU does. @param {number | bigint} size @param {number} shift @param {number} places */
function rounded(size, shift, places) {
  const [, whole, fraction = "", exponent = "0"] = /^(\d+)(?:\.(\d+))?(?:e(.*))?$/.exec(`${size}`);
  const power = BigInt(Number(exponent) + shift + places - fraction.length);
  const digits = BigInt(whole + fraction);
  return `${power >= 0n ? digits * 10n ** power : (digits * 2n + 10n ** -power) / (2n * 10n ** -power)}`.padStart(
    places + 1,
    "0",
  );
}

/** @param {unknown} [locales] @param {object} [given] */
function NumberFormat(locales, given) {
  const options = accept(
    "Intl.NumberFormat",
    locales,
    given,
    "style currency useGrouping minimumIntegerDigits minimumFractionDigits maximumFractionDigits",
  );
  const { style = "decimal", currency } = options;
  const [before, after, usualLeast, usualMost] =
    { decimal: ["", "", 0, 3], percent: ["", "%", 0, 0], currency: [CURRENCIES[currency], "", 2, 2] }[style] ?? [];
  if (before === undefined)
    throw unsupported(style === "currency" ? `the currency '${currency}'` : `the number style '${style}'`);
  const least = options.minimumFractionDigits ?? Math.min(usualLeast, options.maximumFractionDigits ?? usualLeast);
  const most = options.maximumFractionDigits ?? Math.max(usualMost, least);
  /** @param {any} value */
  const format = (value) => {
    const number = typeof value === "bigint" ? value : Number(value);
    const [sign, size] = number < 0 || Object.is(number, -0) ? ["-", -number] : ["", number];
    if (typeof size === "number" && !Number.isFinite(size))
      return `${sign}${before}${Number.isNaN(size) ? "NaN" : "∞"}${after}`;
    const digits = rounded(size, after ? 2 : 0, most);
    const whole = digits.slice(0, digits.length - most).padStart(options.minimumIntegerDigits ?? 1, "0");
    const fraction = digits
      .slice(digits.length - most)
      .replace(/0+$/, "")
      .padEnd(least, "0");
    return `${sign}${before}${options.useGrouping === false ? whole : whole.replace(/\B(?=(?:\d{3})+$)/g, ",")}${fraction && `.${fraction}`}${after}`;
  };
  return { format };
}

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DATE_FIELDS = { year: "numeric", month: "numeric", day: "numeric" };
const TIME_FIELDS = { hour: "numeric", minute: "numeric", second: "numeric" };

/** @param {number} number @param {string} style */
const numeral = (number, style) => (style === "2-digit" ? `0${number}`.slice(-2) : `${number}`);
/** @param {string} name @param {string} style */
const word = (name, style) => name.slice(0, { long: undefined, short: 3, narrow: 1 }[style]);

/** @param {Date} date @param {any} options */
function dateText(date, { weekday, year, month, day }) {
  const [years, days] = [year && numeral(date.getUTCFullYear(), year), day && numeral(date.getUTCDate(), day)];
  const isNamed = month && month !== "numeric" && month !== "2-digit";
  const text = isNamed
    ? [[word(MONTHS[date.getUTCMonth()], month), days].filter(Boolean).join(" "), years]
        .filter(Boolean)
        .join(day ? ", " : " ")
    : [month && numeral(date.getUTCMonth() + 1, month), days, years].filter(Boolean).join("/");
  return [weekday && word(WEEKDAYS[date.getUTCDay()], weekday), text].filter(Boolean).join(", ");
}

/** @param {Date} date @param {any} options */
function timeText(date, { hour, minute, second, hour12 = true }) {
  const hours = date.getUTCHours();
  const first = hour && (hour12 ? numeral(hours % 12 || 12, hour) : numeral(hours || 24, "2-digit"));
  const text = [
    first,
    minute && numeral(date.getUTCMinutes(), "2-digit"),
    second && numeral(date.getUTCSeconds(), "2-digit"),
  ]
    .filter(Boolean)
    .join(":");
  return hour && hour12 ? `${text} ${hours < 12 ? "AM" : "PM"}` : text;
}

/** @param {Date} date @param {unknown} locales @param {object} given @param {object} usual the fields to show if none is asked for @param {string} asked matches those that count as asking */
function formatDate(date, locales, given, usual, asked = "weekday|year|month|day|hour|minute|second") {
  const own = accept("a date's format", locales, given, "weekday year month day hour minute second hour12 timeZone");
  if (own.timeZone && own.timeZone !== "UTC") throw unsupported(`the time zone '${own.timeZone}'`);
  if (!own.timeZone && date.getTimezoneOffset()) throw unsupported("a locale's format outside UTC");
  if (Number.isNaN(date.getTime())) return "Invalid Date";
  const options = asked.split("|").some((name) => own[name]) ? own : { ...own, ...usual };
  return [dateText(date, options), timeText(date, options)]
    .filter(Boolean)
    .join(options.month === "long" ? " at " : ", ");
}

/** @param {unknown} [locales] @param {{ timeZone?: string }} [options] */
function DateTimeFormat(locales, options) {
  return {
    format: (date = Date.now()) => formatDate(new Date(date), locales, options, DATE_FIELDS),
    resolvedOptions: () => ({
      locale: "en-US",
      timeZone: options?.timeZone ?? (require("../modules/process").env.TZ || "UTC"),
    }),
  };
}

const plainOrder = Collator();

/** @param {Date} date */
function zonedTime(date) {
  const ahead = -date.getTimezoneOffset();
  const clock = (/** @type {number} */ time) => new Date(time).toUTCString().slice(-12, -4);
  const offset =
    (ahead < 0 ? "-" : "+") +
    clock(Math.abs(ahead) * 6e4)
      .slice(0, 5)
      .replace(":", "");
  return `${clock(date.getTime() + ahead * 6e4)} GMT${offset}${ahead === 0 ? " (Coordinated Universal Time)" : ""}`;
}

/** @type {Record<string, Record<string, (this: any, ...values: any[]) => unknown> & ThisType<any>>} */
const methods = {
  strings: {
    localeCompare(other, locales, options) {
      return (locales || options ? Collator(locales, options) : plainOrder).compare(this, other);
    },
  },
  numbers: {
    toLocaleString(locales, options) {
      return NumberFormat(locales, options).format(this.valueOf());
    },
  },
  dates: {
    toLocaleString(locales, options) {
      return formatDate(this, locales, options, { ...DATE_FIELDS, ...TIME_FIELDS });
    },
    toLocaleDateString(locales, options) {
      return formatDate(this, locales, options, DATE_FIELDS, "weekday|year|month|day");
    },
    toLocaleTimeString(locales, options) {
      return formatDate(this, locales, options, TIME_FIELDS, "hour|minute|second");
    },
    /** @this {Date} */
    toTimeString() {
      return Number.isNaN(this.getTime()) ? "Invalid Date" : zonedTime(this);
    },
    /** @this {Date} */
    toString() {
      return Number.isNaN(this.getTime()) ? "Invalid Date" : `${this.toDateString()} ${zonedTime(this)}`;
    },
  },
};

const Intl = lacking(
  { Collator, DateTimeFormat, NumberFormat },
  "Intl.",
  "DisplayNames ListFormat Locale PluralRules RelativeTimeFormat Segmenter",
);
module.exports = { Intl, strings: methods.strings, numbers: methods.numbers, dates: methods.dates };
