// What a page says through its layout alone, put in terms that the page pipeline reads.
const MAX_CELL_CHARS = 200;
const MAX_SCRIPT_CHARS = 8;
const MIN_GAP = 4;
const NO_TABLE = "nav, nav *, pre *, table, table *, ul, ol, dl, [role]:not([role=main])";
const NOT_IN_CELLS = "h1, h2, h3, h4, h5, h6, pre, table, ul, ol, iframe";
const MONOSPACE = /mono|courier|consolas|menlo|monaco/i;
const INLINE_TAG = /^(?:a|span|label|b|strong|i|em|small|time|code|cite|font|abbr|data|output)$/;

const placesChildren = (style) => /flex|grid/.test(style.display);

// "super" or "sub" for a few small characters that are set above or below their line.
function scriptOf(element, tag, style, parentStyle) {
  if (/^(?:super|sub)$/.test(style.verticalAlign)) return style.verticalAlign;
  if (tag !== "span" || !style.display.startsWith("inline")) return null;
  const size = px(parentStyle.fontSize);
  if (px(style.fontSize) > 0.9 * size || textOf(element).length > MAX_SCRIPT_CHARS) return null;
  let rise = style.position === "relative" ? -px(style.top) : 0;
  if (/top$/.test(style.verticalAlign)) rise += size;
  else rise += px(style.verticalAlign) * (style.verticalAlign.endsWith("%") ? size / 100 : 1);
  if (style.transform !== "none") rise -= new DOMMatrix(style.transform).f;
  return rise > 0.2 * size ? "super" : rise < -0.15 * size ? "sub" : null;
}

// The computed styles that change the meaning of text, as a `style` attribute's value.
function meaningfulStyle(element, tag, style, parentStyle, inCode) {
  const rules = [];
  if (inCode) {
    if (style.userSelect === "none" && parentStyle.userSelect !== "none") {
      rules.push("user-select:none");
    }
  } else if (style.whiteSpaceCollapse !== "collapse" && tag !== "pre") {
    if (startsCode(style)) rules.push("white-space:pre-wrap;font-family:monospace");
    else if (parentStyle.whiteSpaceCollapse === "collapse") rules.push("white-space:pre-line");
  }
  const script = tag !== "sup" && tag !== "sub" && scriptOf(element, tag, style, parentStyle);
  if (script) rules.push(`vertical-align:${script}`);
  if (tag === "span" && style.textDecorationLine.includes("line-through")) {
    rules.push("text-decoration:line-through");
  }
  if (placesChildren(style)) {
    if (!inCode) rules.push(`display:${style.display.includes("grid") ? "grid" : "flex"}`);
  } else if (style.display === "block" && INLINE_TAG.test(tag)) {
    // Floating an initial letter, or placing it in a row, also makes it a block.
    if (style.float === "none" && !placesChildren(parentStyle)) rules.push("display:block");
  }
  return rules.join(";");
}

// Labels that stand side by side, such as a method and its path, are often apart by a margin alone.
const gap = (style, side) =>
  style.display.startsWith("inline") && px(style[`margin${side}`]) >= MIN_GAP ? " " : "";

const startsCode = (style) =>
  /^(?:preserve|break-spaces)$/.test(style.whiteSpaceCollapse) && MONOSPACE.test(style.fontFamily);

// Whether a monospaced box holds a listing: an element for each line, which keeps its spaces.
function holdsCodeLines(element, style) {
  if (element.childElementCount < 2 || style.display !== "block") return false;
  if (!MONOSPACE.test(style.fontFamily) || !matches(element, "div")) return false;
  const lines = cellsOf(element);
  const isLine = (line) =>
    matches(line, "div") &&
    !textOf(line).trim().includes("\n") &&
    startsCode(getComputedStyle(line.lastElementChild ?? line));
  return lines.length > 1 && lines.every(isLine) && !element.querySelector(`p, ${NOT_IN_CELLS}`);
}

// The children that take up room, or none if there is loose text among them.
function cellsOf(element) {
  const cells = [];
  for (const child of childrenOf(element)) {
    if (child instanceof Text && child.data.trim()) return [];
    if (child instanceof Element && !NOT_CONTENT.has(tagOf(child))) {
      const style = getComputedStyle(child);
      if (isOutOfFlow(style)) return [];
      if (style.display === "contents") {
        const inner = cellsOf(child);
        if (!inner.length) return [];
        cells.push(...inner);
      } else if (isDisplayed(style)) cells.push(child);
      else if (isPanel(child)) return [];
    }
  }
  return cells;
}

const isBeside = (left, right) => {
  const [a, b] = [boxOf(left), boxOf(right)];
  return b.top <= a.bottom && a.top <= b.bottom && (b.left >= a.right - 1 || b.right <= a.left + 1);
};

function isRow(cells) {
  const sizes = cells.map((cell) => textOf(cell).trim().length);
  return (
    sizes.filter(Boolean).length > 1 &&
    sizes.every((size) => size <= MAX_CELL_CHARS) &&
    !startsCode(getComputedStyle(cells.at(-1))) && // a line of code, after its number
    cells.every((cell, i) => !i || isBeside(cells[i - 1], cell)) &&
    cells.every((cell) => !matches(cell, NOT_IN_CELLS) && !cell.querySelector(NOT_IN_CELLS))
  );
}

const linesUp = (above, below) =>
  above.length === below.length &&
  above.every((cell, i) => {
    const [a, b] = [boxOf(cell), boxOf(below[i])];
    return Math.abs(a.left - b.left) < 2 || Math.abs(a.right - b.right) < 2;
  });

// The cells of a grid container, row by row, if it is laid out as a table.
function gridRows(element, style) {
  if (!style.display.includes("grid") || matches(element, NO_TABLE)) return null;
  const cells = cellsOf(element);
  const width = style.gridTemplateColumns.replace(/\[.*?\]/g, "").trim().split(/\s+/).length;
  if (width < 2 || cells.length < 2 * width || cells.length % width) return null;
  const rows = [];
  for (let i = 0; i < cells.length; i += width) rows.push(cells.slice(i, i + width));
  const isCard = (cell) => matches(cell, "a") || cell.querySelector(":is(p, div) + :is(p, div)");
  if (cells.every(isCard)) return null;
  return rows.every((row) => isRow(row) && linesUp(rows[0], row)) ? rows : null;
}

// The run of flex, grid or CSS-table rows with matching columns that starts at `first`.
function siblingRows(first, style) {
  const isRowStyle = ({ display }) => /^(?:flex|grid|table-row)$/.test(display);
  if (!isRowStyle(style)) return null;
  const rows = [];
  for (let row = first; row instanceof Element; ) {
    if (tagOf(row) !== "div" || matches(row, NO_TABLE) || !isRowStyle(getComputedStyle(row))) break;
    const cells = cellsOf(row);
    if (!isRow(cells) || (rows.length && !linesUp(rows[0].cells, cells))) break;
    rows.push({ row, cells });
    row = row.nextSibling;
    while (row && (row instanceof Comment || (row instanceof Text && !row.data.trim()))) {
      row = row.nextSibling;
    }
  }
  return rows.length > 1 ? rows : null;
}
