// `state` reports how much a frame shows and whether it is still at work. See `FrameState`.
const SHORT_LINE = 60;
const BUSY_AFTER_MS = 100;
const LOADED_WITHIN_MS = 30;

// Resolves once the page has no task left to run, or to true if it is too busy for that.
const isBusy = () =>
  new Promise((resolve) => {
    setTimeout(resolve, BUSY_AFTER_MS, true);
    scheduler.postTask(() => resolve(false), { priority: "background" });
  });

const activity = () => {
  let answer = "Infinity 1 1"; // document.open() removes the listener that would answer.
  addEventListener("frugal-tell", (event) => (answer = `${event.detail}`), { once: true });
  dispatchEvent(new CustomEvent("frugal-ask"));
  const [nextMs, polls, watchesScroll] = answer.split(" ").map(Number);
  return {
    next_timer_s: Number.isFinite(nextMs) ? nextMs / 1000 : null,
    polls: polls > 0,
    watches_scroll: watchesScroll > 0,
  };
};

const loadedSoon = () =>
  new Promise((resolve) => {
    setTimeout(resolve, LOADED_WITHIN_MS);
    addEventListener("load", resolve, { once: true });
  });

const showsText = (element, style) =>
  style.visibility === "visible" &&
  style.fontSize !== "0px" &&
  !(isOutOfFlow(style) && (boxOf(element).width <= 1 || boxOf(element).right + scrollX < -500));

async function state(selector, scriptsRun) {
  if (scriptsRun && document.readyState !== "complete") await loadedSoon();
  const scripted = document.querySelector('script:not([type*="json"]), [onload]');
  const busy = scripted && scriptsRun ? await isBusy() : false;
  const shown = { size: 0, short_lines: [], has_frames: false, found: !selector };
  const search = (root) => (shown.found ||= root.querySelector(selector) !== null);
  search(document);
  for (const { element, tag, style, children } of displayedElements()) {
    if (shadowOf(element)) search(shadowOf(element));
    if (frameShare(element, tag, style)) shown.has_frames = true;
    for (const child of children) {
      const text = child instanceof Text && child.data.trim();
      if (!text || !showsText(element, style)) continue;
      shown.size += text.length;
      if (text.length < SHORT_LINE && shown.short_lines.length < 300) {
        shown.short_lines.push(text.toWellFormed());
      }
    }
  }
  return {
    ...shown,
    ...activity(),
    busy,
    ready_state: document.readyState,
    scripted: scripted !== null,
    animated: document.getAnimations().length > 0,
    bundled: document.querySelector('script[src], script[type="module"]') !== null,
    refresh: document.querySelector('meta[http-equiv="refresh" i]')?.content ?? null,
  };
}

function isSelector(selector) {
  try {
    return document.createDocumentFragment().querySelector(selector) === null;
  } catch {
    return false;
  }
}
