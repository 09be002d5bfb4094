// `snapshot` writes what a person can see of a frame as HTML, for the page pipeline.
const VOID = /^(?:area|base|br|col|embed|hr|img|input|meta|source|track|wbr)$/;
// Written whole: their hidden parts are what the pipeline reads.
const WHOLE = "math, mjx-container, .katex, .mwe-math-element, svg, select, textarea";
const CELL = 'td, th, [role="cell"], [role="gridcell"], [role="columnheader"], [role="rowheader"]';
const MAX_LABEL_CHARS = 60;
const SCRIPT_START = 4000;
const MUCH_TEXT = 1500;

const ESCAPES = { "&": "&amp;", "<": "&lt;", '"': "&quot;" };
const escape = (text) =>
  /[&<"]/.test(text) ? text.replace(/[&<"]/g, (character) => ESCAPES[character]) : text;

// Only the page's own world can reach MathJax. `activity.js` copies the TeX to an attribute.
const askForTex = once(() => dispatchEvent(new CustomEvent("frugal-tex")));

class Writer {
  html = "";
  frames = [];
  tooDeep = false;
  shownChars = 0;
  fadedChars = 0;
  fadedInFlow = 0; // The rest is mostly drop-down menus.
  inTable = new Set(); // rows that were written with the first of their table

  constructor(options) {
    Object.assign(this, options);
  }

  open(element, tag, style = "") {
    this.html += `<${tag}`;
    for (const name of Element.prototype.getAttributeNames.call(element)) {
      // Whether it is shown has been decided here, and is not to be guessed again.
      if (name === "hidden" || name === "style" || name === "srcdoc") continue;
      let value = attributeOf(element, name);
      if (value.startsWith("data:")) continue;
      const isAddress = name === "href" || name === "src";
      if (this.isFrame && isAddress && URL.canParse(value, element.baseURI)) {
        value = new URL(value, element.baseURI).href;
      }
      this.html += ` ${name}="${escape(value)}"`;
    }
    this.html += style ? ` style="${style}">` : ">";
  }

  head() {
    this.html += "<!doctype html>";
    this.open(document.documentElement, "html");
    this.html += `<head><title>${escape(document.title)}</title>`;
    for (const element of document.head?.children ?? []) {
      const tag = tagOf(element);
      if (tag === "meta" || tag === "base") this.open(element, tag);
      else if (tag === "script") this.script(element);
    }
    this.html += "</head>";
  }

  // The pipeline knows bot checks by their scripts, and MathJax 2 keeps its TeX in them.
  script(element) {
    this.open(element, "script");
    this.html += `${textOf(element).slice(0, SCRIPT_START).replace(/<(?=[/!])/g, "< ")}</script>`;
  }

  // `parent` is { style, view, depth, inCode }.
  element(element, parent, isCell = false) {
    if ((this.tooDeep ||= parent.depth > this.maxDepth) || this.html.length > this.maxChars) return;
    let tag = tagOf(element);
    if (tag === "script") return this.script(element);
    if (NOT_CONTENT.has(tag) || this.inTable.has(element)) return;
    const style = styleOf(element);
    const view = viewInside(element, tag, style, parent.view);
    if (!view) return;
    if (matches(element, WHOLE)) return this.whole(element, tag, style, view);
    if (tag === "iframe" || tag === "frame") return this.frame(element, tag, style, view);

    if (tag === "xmp" || (!parent.inCode && holdsCodeLines(element, style))) tag = "pre";
    const inCode = parent.inCode || tag === "pre" || startsCode(style);
    const here = { style, view, depth: parent.depth + 1, inCode };
    const mayBeTable = view.isLaidOut && !inCode && !isCell;
    const siblings = mayBeTable && siblingRows(element, style);
    if (siblings) return this.siblingTable(siblings, parent);
    const rows = mayBeTable && gridRows(element, style);

    const kept = rows ? "" : meaningfulStyle(element, tag, style, parent.style, parent.inCode);
    const children = childrenOf(element, tag);
    const isCustomBox = tag.includes("-") && !/^(?:inline|contents)/.test(style.display);
    if (tag === "frameset") tag = parent.depth || this.isFrame ? "div" : "body";
    else if (isCustomBox || (tag === "body" && this.isFrame)) tag = "div";
    if (!inCode) this.html += gap(style, "Left");
    this.open(element, tag, kept);
    if (VOID.test(tag)) return;
    if (tag === "pre") this.html += "\n"; // A parser drops the first line break.
    const shownBefore = this.shownChars;
    if (rows) this.table(rows.map((cells) => ({ cells, parent: here })));
    else {
      for (const child of children) {
        if (child instanceof Element) this.element(child, here);
        else if (child instanceof Text) this.text(child, element, here);
      }
    }
    if (this.shownChars === shownBefore && (isCell || matches(element, CELL))) {
      this.cellLabel(element, view);
    }
    this.html += `</${tag}>${inCode ? "" : gap(style, "Right")}`;
  }

  text(node, element, { style, view }) {
    const { data } = node;
    const size = data.trim().length;
    const visibility = size ? textVisibility(node, size, element, style, view) : "shown";
    if (visibility === "faded") this.fadedChars += size;
    if (visibility === "faded" && !view.isFloating) this.fadedInFlow += size;
    if (visibility !== "shown") return;
    this.shownChars += size;
    this.html += escape(data);
  }

  // A cell that shows only an icon says what it means to screen readers.
  cellLabel(cell, view) {
    const label = view.opacity < FAINT ? "" : (cell.innerText ?? "").trim();
    if (label.length <= MAX_LABEL_CHARS) this.html += escape(label);
  }

  whole(element, tag, style, view) {
    const isFaded = view.opacity < FAINT && !view.showsFaded && !seenWhileScrolling.size;
    if (isFaded || (style.visibility !== "visible" && !view.inPanel)) return;
    if (tag === "mjx-container") askForTex();
    if (tag !== "svg") this.shownChars += 1;
    const tex = attributeOf(element, "data-frugal-tex");
    const display = attributeOf(element, "display") === "true" ? "block" : "inline";
    this.html += tex
      ? `<math display="${display}" alttext="${escape(tex)}"></math>`
      : element.outerHTML;
  }

  // The caller puts the frame's content in place of all that lies between the two tokens.
  frame(element, tag, style, view) {
    const share = frameShare(element, tag, style);
    const isInPanel = !view.isLaidOut && element.src;
    if (!(share || isInPanel) || view.opacity < FAINT) return;
    if (share && view.isLaidOut) {
      const { right, bottom } = boxOf(element);
      if (right <= view.left || bottom <= view.top) return;
    }
    const isOwn = element.hasAttribute("srcdoc") || element.src.startsWith(`${location.origin}/`);
    element.setAttribute("data-frugal-frame", this.frames.length);
    this.html += `${this.token}${this.frames.push({ share, is_own: isOwn }) - 1};`;
    if (element.src.startsWith("http")) {
      this.open(element, "iframe");
      this.html += "</iframe>";
    }
    this.html += this.token;
  }

  siblingTable(siblings, parent) {
    const rows = [];
    for (const { row, cells } of siblings) {
      this.inTable.add(row);
      const style = getComputedStyle(row);
      const view = viewInside(row, "div", style, parent.view);
      if (view) rows.push({ cells, parent: { ...parent, style, view, depth: parent.depth + 1 } });
    }
    this.table(rows);
  }

  table(rows) {
    const isBold = (cell) => getComputedStyle(cell.firstElementChild ?? cell).fontWeight >= 600;
    const hasHeader = rows.length > 1 && rows[0].cells.every(isBold) && !rows[1].cells.every(isBold);
    this.html += "<table>";
    for (const [index, { cells, parent }] of rows.entries()) {
      this.html += "<tr>";
      for (const cell of cells) {
        this.html += hasHeader && !index ? "<th>" : "<td>";
        this.element(cell, parent, true);
      }
    }
    this.html += "</table>";
  }
}

function snapshot(token, maxDepth, maxChars, isFrame) {
  const write = (showsFaded) => {
    const writer = new Writer({ token, maxDepth, maxChars, isFrame });
    if (!isFrame && document.documentElement) writer.head();
    if (document.body) {
      const style = getComputedStyle(document.documentElement);
      writer.element(document.body, { style, view: rootView(showsFaded), depth: 0, inCode: false });
    }
    return writer;
  };
  finishAnimations();
  let writer = write(false);
  // A page that is nearly all transparent is waiting to fade in, perhaps for an image.
  const { shownChars, fadedChars } = writer;
  const showsFaded = fadedChars > (shownChars ? Math.max(MUCH_TEXT, 2 * shownChars) : 0);
  if (showsFaded) writer = write(true);
  const tooLarge = writer.html.length > maxChars;
  return {
    html: writer.tooDeep || tooLarge ? "" : writer.html.toWellFormed(),
    url: location.href,
    status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
    frames: writer.frames,
    shows_faded: showsFaded,
    faded_chars: writer.fadedInFlow,
    too_deep: writer.tooDeep,
    too_large: tooLarge,
  };
}
