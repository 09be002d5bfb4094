// Scrolls through a frame as a reader would, for content that loads or appears on the way.
const FRAME_WITHIN_MS = 100; // A frame that is out of sight is never painted.
const REDRAWN_WITHIN_MS = window.top === window ? 500 : FRAME_WITHIN_MS;
const DEBOUNCE_MS = 120; // Many scroll handlers wait this long for the scrolling to stop.
const SIGN = 2; // Hidden text this short is an icon or a permalink, and not worth a stop.
const SENTENCE = 20; // Shorter hidden text is not worth a wait.
const FEW_STEPS = 6; // A page this short is scrolled all the way, a screen at a time.
const MAX_FRUITLESS_WAITS = 3; // in a row; such text is a tooltip or a menu
const BOX = "div, section, main, article, aside, ul, ol, p, tbody, iframe";
const FILLED_CHARS = 1000;
const MUCH_TEXT = 1500;
const MANY_ROWS = 8;
const SCROLLER = Symbol.for("frugal.scroller");
const PLACEHOLDER = /^(?:loading|please wait)|^[.…]+$/i;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nextPaint = (withinMs = FRAME_WITHIN_MS) =>
  new Promise((resolve) => {
    setTimeout(resolve, withinMs);
    requestAnimationFrame(() => scheduler.postTask(resolve, { priority: "background" }));
  });
const scrollTopTo = (scroller, top) =>
  Element.prototype.scrollTo.call(scroller, { top, behavior: "instant" });
const roomBelow = (scroller) => scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;

const rootScroller = () => document.scrollingElement ?? document.documentElement;

// The elements that the page has an IntersectionObserver on, unless they are pictures or hold
// content already. Only the page's own world knows them, so `activity.js` names each by an event.
function observed() {
  const found = [];
  const collect = (event) => found.push(event.composedPath()[0]);
  addEventListener("frugal-observed", collect, true);
  dispatchEvent(new CustomEvent("frugal-observers"));
  removeEventListener("frugal-observed", collect, true);
  const isFilled = (element) =>
    matches(element, "img, picture, video, a, h1, h2, h3, h4, h5, h6") ||
    textOf(element).trim().length > FILLED_CHARS;
  return found.filter((element) => element instanceof Element && !isFilled(element));
}

// What scrolls (the window or, in an app, its largest pane), the elements that hold text, and the
// boxes that content may yet arrive in.
function survey() {
  const root = rootScroller();
  let [scroller, largest] = [root, (innerWidth * innerHeight) / 4];
  const rootScrolls = root.scrollHeight > root.clientHeight + 100;
  const [texts, empties] = [[], []];
  for (const { element, tag, style, children } of displayedElements()) {
    if (!rootScrolls && /auto|scroll/.test(style.overflowY)) {
      const area = element.clientWidth * element.clientHeight;
      if (area > largest && element.scrollHeight > element.clientHeight) {
        [scroller, largest] = [element, area];
      }
    }
    let size = 0;
    for (const child of children) if (child instanceof Text) size += child.data.trim().length;
    if (size && !seenWhileScrolling.has(element)) texts.push({ element, size });
    const isEmpty = size
      ? size < 2 * SENTENCE && children.length === 1 && PLACEHOLDER.test(children[0].data.trim())
      : !element.childElementCount;
    if (isEmpty && (tag.includes("-") || matches(element, BOX))) empties.push(element);
  }
  return { scroller, texts, empties };
}

// Records which of `texts` are visible, and returns the others.
function recordVisible(texts) {
  if (texts.length) finishAnimations();
  return texts.filter(({ element, size }) => {
    const options = { opacityProperty: true, visibilityProperty: true };
    const isVisible = Element.prototype.checkVisibility.call(element, options);
    if (isVisible) seenWhileScrolling.set(element, size);
    return !isVisible;
  });
}

// Goes on from where the last call ended. Returns whether there was anywhere to go.
//
// It stops only where the page may be waiting for a reader, so plain text is passed in one jump.
async function scrollDown(allowedMs) {
  const until = performance.now() + allowedMs;
  const { scroller, texts, empties } = survey();
  if (roomBelow(scroller) < 2) return false;
  const step = Math.max(scroller.clientHeight * 0.8, 100);
  const hidden = recordVisible(texts).filter(({ size }) => size > SIGN);
  const stops = [...hidden, ...[...empties, ...observed()].map((element) => ({ element }))];
  const offset = scroller.scrollTop - (scroller === rootScroller() ? 0 : boxOf(scroller).top);
  for (const stop of stops) stop.top = boxOf(stop.element).top + offset;
  stops.sort((a, b) => b.top - a.top);
  const end = scroller.scrollHeight; // What is added meanwhile is left for the next call.
  const mayJump = roomBelow(scroller) > FEW_STEPS * step;
  let [waiting, fruitlessWaits] = [[], 0];
  for (let top = scroller.scrollTop; ; ) {
    const arrived = [];
    while (stops.length && stops.at(-1).top < top + step) arrived.push(stops.pop());
    recordVisible(waiting);
    waiting = recordVisible(arrived.filter(({ size }) => size));
    const isWaiting = waiting.some(({ size }) => size > SENTENCE);
    // Half the time is kept for reaching the end.
    const hasTime = performance.now() < until - allowedMs / 2;
    if (isWaiting && hasTime && fruitlessWaits < MAX_FRUITLESS_WAITS) {
      await sleep(DEBOUNCE_MS);
      const before = waiting.length;
      waiting = recordVisible(waiting);
      fruitlessWaits = waiting.length < before ? 0 : fruitlessWaits + 1;
    }
    if (top + scroller.clientHeight >= end) return true;
    const next = stops.length ? stops.at(-1).top - step / 2 : end;
    top = performance.now() < until ? Math.max(top + step, mayJump ? next : 0) : end;
    scrollTopTo(scroller, top);
    await nextPaint();
  }
}

// Returns whether the page is a virtual list, which keeps only the rows in view.
async function scrollBack() {
  await nextPaint(REDRAWN_WITHIN_MS);
  const { scroller, texts } = survey();
  recordVisible(texts);
  const atEnd = [...seenWhileScrolling.keys()].filter((element) => element.isConnected);
  scrollTopTo(scroller, 0);
  await nextPaint(REDRAWN_WITHIN_MS);
  let removed = 0;
  for (const [element, size] of seenWhileScrolling) if (!element.isConnected) removed += size;
  globalThis[SCROLLER] = scroller;
  return removed > MUCH_TEXT || atEnd.filter((element) => !element.isConnected).length >= MANY_ROWS;
}

// Of what `scrollBack` scrolled. A page hears of a new window size at its next paint.
async function heightOutOfView() {
  await nextPaint(REDRAWN_WITHIN_MS);
  return roomBelow(globalThis[SCROLLER] ?? rootScroller());
}

// Whether a box scrolls far past its last row, as a virtual list inside a page does.
function hasVirtualPane() {
  for (const { element, style } of displayedElements()) {
    if (!/auto|scroll/.test(style.overflowY) || element === document.body) continue;
    const { clientHeight, scrollHeight, scrollTop } = element;
    if (clientHeight < 100 || scrollHeight < 3 * clientHeight) continue;
    const middle = boxOf(element).top - scrollTop + scrollHeight / 2;
    const [walker, range] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), new Range()];
    let [rows, bottom] = [0, -Infinity];
    while (bottom < middle && walker.nextNode()) {
      range.selectNode(walker.currentNode);
      const box = range.getBoundingClientRect();
      if (box.height) [rows, bottom] = [rows + 1, box.bottom];
    }
    if (rows >= MANY_ROWS && bottom < middle) return true;
  }
  return false;
}
