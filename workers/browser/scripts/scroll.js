// Scrolls through a frame as a reader would, for content that loads or appears on the way.
const FRAME_WITHIN_MS = 100; // A frame that is out of sight is never painted.
const DEBOUNCE_MS = 120; // Many scroll handlers wait this long for the scrolling to stop.
const SENTENCE = 20; // Shorter hidden text is an icon or a permalink, and not worth a wait.

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nextPaint = () =>
  new Promise((resolve) => {
    setTimeout(resolve, FRAME_WITHIN_MS);
    requestAnimationFrame(() => scheduler.postTask(resolve, { priority: "background" }));
  });
const scrollTopTo = (scroller, top) =>
  Element.prototype.scrollTo.call(scroller, { top, behavior: "instant" });
const roomBelow = (scroller) => scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;

// What scrolls (the window or, in an app, its largest pane), and the elements that hold text.
function survey() {
  const root = document.scrollingElement ?? document.documentElement;
  let [scroller, largest] = [root, (innerWidth * innerHeight) / 4];
  const rootScrolls = root.scrollHeight > root.clientHeight + 100;
  const texts = [];
  for (const { element, style, children } of displayedElements()) {
    if (!rootScrolls && /auto|scroll/.test(style.overflowY)) {
      const area = element.clientWidth * element.clientHeight;
      if (area > largest && element.scrollHeight > element.clientHeight) {
        [scroller, largest] = [element, area];
      }
    }
    let size = 0;
    for (const child of children) if (child instanceof Text) size += child.data.trim().length;
    if (size && !seenWhileScrolling.has(element)) texts.push({ element, size });
  }
  return { scroller, texts };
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
async function scrollDown(allowedMs) {
  const until = performance.now() + allowedMs;
  const { scroller, texts } = survey();
  if (roomBelow(scroller) < 2) return false;
  const step = Math.max(scroller.clientHeight * 0.8, 100);
  for (const text of texts) text.top = boxOf(text.element).top + scroller.scrollTop;
  texts.sort((a, b) => b.top - a.top);
  const end = scroller.scrollHeight; // What is added meanwhile is left for the next call.
  let waiting = [];
  for (let top = scroller.scrollTop; ; ) {
    const arrived = [];
    while (texts.length && texts.at(-1).top < top + step) arrived.push(texts.pop());
    recordVisible(waiting);
    waiting = recordVisible(arrived);
    // Half the time is kept for reaching the end.
    if (waiting.some(({ size }) => size > SENTENCE) && performance.now() < until - allowedMs / 2) {
      await sleep(DEBOUNCE_MS);
      waiting = recordVisible(waiting);
    }
    if (top + scroller.clientHeight >= end) return true;
    top = performance.now() < until ? top + step : end;
    scrollTopTo(scroller, top);
    await nextPaint();
  }
}

// Returns how much of the text that was seen has since been taken out of the page.
async function scrollBack() {
  const { scroller, texts } = survey();
  recordVisible(texts);
  scrollTopTo(scroller, 0);
  await nextPaint();
  let removed = 0;
  for (const [element, size] of seenWhileScrolling) if (!element.isConnected) removed += size;
  return removed;
}
