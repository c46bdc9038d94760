const native = require("../native");
const { check, refuseOptions } = require("../runtime/errors");

const inspection = () => require("../format/inspect");

/** @param {unknown[]} values */
const format = (values) =>
  values.length === 1 && typeof values[0] === "string" ? values[0] : inspection().format(...values);

/** @param {any} data @param {string[]} [wanted] */
function drawTable(data, wanted) {
  const { widthOf } = require("../format/layout");
  const isCollection = data instanceof Map || data instanceof Set;
  /** @param {any} value */
  const show = (value) => {
    const isLarge = Object(value) === value && !Array.isArray(value) && Object.keys(value).length > 2;
    return inspection().inspect(value, {
      depth: isLarge ? -1 : 0,
      maxArrayLength: 3,
      breakLength: Number.POSITIVE_INFINITY,
    });
  };
  const rows = Object.entries(isCollection ? [...data] : data);
  /** @type {Record<string, string[]>} */
  const columns = Object.create(null);
  const values = [];
  rows.forEach(([, row], index) => {
    const fields = data instanceof Map ? { Key: row[0], Values: row[1] } : data instanceof Set ? undefined : row;
    if (Object(fields) !== fields && !wanted) values[index] = show(row);
    for (const key of wanted ?? (Object(fields) === fields ? Object.keys(fields) : [])) {
      columns[key] ??= [];
      if (Object(fields) === fields && Object.hasOwn(fields, key)) columns[key][index] = show(fields[key]);
    }
  });
  /** @type {[string, string[]][]} */
  const table = [
    [isCollection ? "(iteration index)" : "(index)", rows.map(([key]) => key)],
    ...Object.entries(columns),
  ];
  if (values.length > 0) table.push(["Values", values]);
  const widths = table.map(([title, cells]) =>
    cells.reduce((most, cell) => Math.max(most, widthOf(cell)), widthOf(title)),
  );
  const rule = (/** @type {string} */ marks) =>
    marks[0] + widths.map((width) => "─".repeat(width + 2)).join(marks[1]) + marks[2];
  const line = (/** @type {string[]} */ cells) =>
    `│ ${cells.map((cell, column) => cell + " ".repeat(widths[column] - widthOf(cell))).join(" │ ")} │`;
  const body = rows.map((_, index) => line(table.map(([, cells]) => cells[index] ?? "")));
  return [rule("┌┬┐"), line(table.map(([title]) => title)), rule("├┼┤"), ...body, rule("└┴┘")].join("\n");
}

/** @param {(text: string) => void} writeOutput @param {(text: string) => void} writeError */
function makeConsole(writeOutput, writeError) {
  let margin = "";
  /** @type {Map<string, number>[]} */
  const [counts, starts] = [new Map(), new Map()];
  /** @param {unknown[]} values */
  const line = (values) =>
    margin ? `${margin}${format(values).replaceAll("\n", `\n${margin}`)}\n` : `${format(values)}\n`;
  const log = (/** @type {unknown[]} */ ...values) => void writeOutput(line(values));
  const error = (/** @type {unknown[]} */ ...values) => void writeError(line(values));
  /** @param {unknown[]} label */
  function group(...label) {
    if (label.length > 0) log(...label);
    margin += "  ";
  }
  /** @param {unknown[]} values */
  function timeLog(label = "default", ...values) {
    if (!starts.has(label)) return error(`Warning: No such label '${label}'`);
    const time = native.monotonic() - starts.get(label);
    log("%s: %s", label, time >= 1000 ? `${(time / 1000).toFixed(3)}s` : `${Number(time.toFixed(3))}ms`, ...values);
  }
  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    error,
    warn: error,
    group,
    groupCollapsed: group,
    timeLog,
    groupEnd() {
      margin = margin.slice(2);
    },
    /** @param {unknown} value @param {object} [options] */
    dir: (value, options) => log(inspection().inspect(value, { customInspect: false, ...options })),
    /** @param {unknown} data @param {string[]} [columns] */
    table: (data, columns) => log(typeof data === "object" && data ? drawTable(data, columns) : data),
    /** @param {unknown} condition @param {unknown[]} values */
    assert(condition, ...values) {
      if (!condition)
        error(values.length > 0 ? `Assertion failed: ${values[0]}` : "Assertion failed", ...values.slice(1));
    },
    trace: (/** @type {unknown[]} */ ...values) => error(new Error(format(values)).stack.replace("Error", "Trace")),
    count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void starts.set(label, native.monotonic()),
    timeEnd(label = "default") {
      timeLog(label);
      starts.delete(label);
    },
    clear() {
      if (native.isatty(1) === 1) writeOutput("\x1b[1;1H\x1b[0J");
    },
  };
}

/** Writes through the process's stream once that exists, since scripts replace its `write`. @param {number} fd @param {string} name */
const writerFor = (fd, name) => (/** @type {string} */ text) => {
  const stream = Object.getOwnPropertyDescriptor(/** @type {any} */ (globalThis).process ?? {}, name)?.value;
  if (stream) stream.write(text);
  else check(native.write(fd, text, -1), "write");
};

/** @param {any} output a stream, or options @param {any} [errors] */
function Console(output, errors) {
  if (!output.write)
    refuseOptions(
      "a Console",
      { ...output, colorMode: output.colorMode === true },
      "colorMode",
      "groupIndentation",
      "inspectOptions",
    );
  const { stdout, stderr } = output.write ? { stdout: output, stderr: errors } : output;
  return makeConsole(
    (text) => stdout.write(text),
    (text) => (stderr ?? stdout).write(text),
  );
}

module.exports = Object.assign(makeConsole(writerFor(1, "stdout"), writerFor(2, "stderr")), { Console });
