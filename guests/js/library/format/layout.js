// How the entries of an inspected object are spread over lines.

const WIDE =
  /[\u1100-\u115f\u2e80-\u303e\u3040-\u3247\u3250-\u4dbf\u4e00-\ua4c6\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6b\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Mn}\p{Me}]/u;

/** @param {string} text */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's escape sequences
// eslint-disable-next-line no-control-regex
const withoutEscapes = (text) => text.replace(/\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g, "");

/** The columns that the text takes on a terminal. @param {string} text */
function widthOf(text) {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of withoutEscapes(text).normalize())
    width += WIDE.test(character) ? 2 : INVISIBLE.test(character) ? 0 : 1;
  return width;
}

/**
 * Sets many short items in columns, in a block that is about square. Gives the rows, or `items` if that does not suit.
 * @param {string[]} items @param {number} count how many are elements, since the last may count those left out
 * @param {boolean} alignsRight @param {any} context
 */
function inColumns(items, count, alignsRight, { indentation, breakLength, compact }) {
  const widths = items.slice(0, count).map(widthOf);
  const total = widths.reduce((sum, width) => sum + width + 2, 0);
  const longest = widths.reduce((most, width) => Math.max(most, width), 0);
  const cell = longest + 2;
  if (cell * 3 + indentation >= breakLength || (total / cell <= 5 && longest > 6)) return items;
  const evenCell = Math.max(cell - 3 - Math.sqrt(cell - total / items.length), 1);
  const square = Math.round(Math.sqrt(2.5 * evenCell * count) / evenCell);
  const columns = Math.min(square, Math.floor((breakLength - indentation) / cell), compact * 4, 15);
  if (columns <= 1) return items;
  const room = new Array(columns).fill(0);
  widths.forEach((width, index) => {
    room[index % columns] = Math.max(room[index % columns], width);
  });
  const rows = [];
  for (let start = 0; start < count; start += columns) {
    const cells = items.slice(start, Math.min(start + columns, count)).map((item, column, row) => {
      const padding = " ".repeat(room[column] - widths[start + column]);
      if (column === row.length - 1) return alignsRight ? padding + item : item;
      return alignsRight ? `${padding}${item}, ` : `${item}, ${padding}`;
    });
    rows.push(cells.join(""));
  }
  return [...rows, ...items.slice(count)];
}

/**
 * @param {{ base: string, open: string, close: string, list?: any, isCut?: boolean }} shape
 * @param {string[]} entries @param {number} height how many levels lie below, on the way to the last object shown
 * @param {any} context
 */
function layOut({ base, open, close, list, isCut }, entries, height, context) {
  const { indentation, breakLength, compact } = context;
  const start = base ? `${base} ${open}` : open;
  const levels = compact === true ? Number.POSITIVE_INFINITY : Number(compact);
  let lines = entries;
  if (list && entries.length > 6 && levels > 0 && compact !== true) {
    const isNumeric = entries.every((_, index) => typeof list[index] === "number" || typeof list[index] === "bigint");
    lines = inColumns(entries, entries.length - (isCut ? 1 : 0), isNumeric, context);
  }
  if (height < levels && lines.length === entries.length) {
    const length = entries.reduce((sum, entry) => sum + (context.colors ? withoutEscapes(entry) : entry).length + 2, 0);
    const line = `${start} ${entries.join(", ")} ${close}`;
    if (length + indentation + open.length + base.length + 10 <= breakLength && !line.includes("\n")) return line;
  }
  const margin = `\n${" ".repeat(indentation)}`;
  return `${start}${margin}  ${lines.join(`,${margin}  `)}${margin}${close}`;
}

module.exports = { layOut, widthOf, withoutEscapes };
