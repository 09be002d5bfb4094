// Whether a person can see an element or a piece of text, from computed styles and geometry.
//
// The walk hands each element its parent's `view`: what the ancestors do to all that is in them.
const FAINT = 0.06; // opacity, or the largest difference between two colours' channels
const MIN_TEXT_HEIGHT = 5;
const FAR = 3000; // No one scrolls this far past everything else.
const MAX_OVERLAP_TESTS = 300;

// Closed tabs, accordions and slides are a click away, and React streams content in hidden boxes.
const PANEL = '[role="tabpanel"], [hidden="until-found"], div[hidden][id*="S:"]';
const PANEL_NAME =
  /tab(?:bed|s)?[-_]*(?:pane|item|content|block)|accordion|collaps|spoiler|faq|carousel|[-_]slide\b/i;
const PANEL_HOLDER = /tab(?:bed|s)?[-_]*(?:content|panels)|(?:accordion|faq)[-_]*item/i;
const POP_UP = 'nav, dialog, [role="menu"], [role="listbox"], [role="tooltip"], [role*="dialog"]';
const POP_UP_NAME = /menu|nav|dialog|modal|popup|popover|tooltip|dropdown|drawer|search|share|cookie/i;
const TOGGLE = ':not([aria-haspopup]:not([aria-haspopup="false"]), nav *, [data-toggle="modal"])';
const TOGGLED = '[x-show], [data-state="closed"]'; // by Alpine or Radix
const MEDIA = /^(?:img|picture|video|canvas|svg|iframe|object)$/;

const once = (compute) => {
  let value;
  return () => (value ??= compute());
};
const px = (length) => parseFloat(length) || 0;

const controlledIds = once(() => {
  const ids = new Set();
  const toggles = '[aria-expanded], [role="tab"], [data-toggle], [data-bs-toggle]';
  for (const toggle of document.querySelectorAll(`:is(${toggles})${TOGGLE}`)) {
    if (attributeOf(toggle, "data-bs-toggle") === "modal") continue;
    for (const name of ["aria-controls", "data-bs-target", "data-target", "href"]) {
      for (const id of attributeOf(toggle, name).split(/\s+/)) if (id) ids.add(id.replace("#", ""));
    }
  }
  return ids;
});

// As `visibility.py` has it: a question that heads a hidden box is an accordion's.
const isQuestion = (label) =>
  matches(label, "div, dt, button, h2, h3, h4, h5, h6") &&
  /^[^]{0,200}[?？؟]$/.test(textOf(label).trim());

// After a button there may also be a menu, a form, or a word such as "Copied".
const opens = (button, box) =>
  matches(button, `button:not([type="submit"])${TOGGLE}`) &&
  /^[^]{1,200}$/.test(textOf(button).trim()) &&
  !POP_UP_NAME.test(`${button.className} ${textOf(button)} ${attributeOf(box, "class")}`) &&
  !matches(box, '[class*="button"], :has(input, select, button, li > a:only-child)') &&
  textOf(box).trim().length >= 40;

function isPanel(element) {
  if (matches(element, POP_UP)) return false;
  if (matches(element, PANEL) || PANEL_NAME.test(attributeOf(element, "class"))) return true;
  if (controlledIds().has(attributeOf(element, "id"))) return true;
  const { parentElement: parent, previousElementSibling: label } = element;
  if (parent instanceof Element && PANEL_HOLDER.test(attributeOf(parent, "class"))) return true;
  if (!(label instanceof Element)) return false;
  // Tabs and accordions without scripts are switched by a checkbox or a radio button.
  if (/^(?:checkbox|radio)$/.test(label.control?.type) && matches(element, "div, section")) {
    return matches(label.previousElementSibling ?? label, "input");
  }
  if (matches(element, "div, dd, section") && (isQuestion(label) || opens(label, element))) {
    return true;
  }
  if (matches(element, TOGGLED) && matches(label, "button, :has(> button)")) return true;
  const closed = `[aria-expanded="false"]:not([aria-controls])${TOGGLE}`;
  const isLabel = matches(label, "button, a, label, dt, h2, h3, h4, h5, h6");
  return (
    matches(label, closed) ||
    (isLabel && (PANEL_NAME.test(attributeOf(label, "class")) || !!label.querySelector(closed)))
  );
}

const colours = new Map();
const brush = once(() => new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));

// As [red, green, blue, alpha], each from 0 to 1.
function rgba(css) {
  if (!colours.has(css)) {
    let parts = css.startsWith("rgb") && css.match(/[\d.]+/g).map(Number);
    if (!parts) {
      brush().clearRect(0, 0, 1, 1);
      brush().fillStyle = css;
      brush().fillRect(0, 0, 1, 1);
      parts = [...brush().getImageData(0, 0, 1, 1).data];
      parts[3] /= 255;
    }
    colours.set(css, [parts[0] / 255, parts[1] / 255, parts[2] / 255, parts[3] ?? 1]);
  }
  return colours.get(css);
}

const over = (top, below) =>
  top[3] ? [0, 1, 2].map((i) => top[i] * top[3] + below[i] * (1 - top[3])) : below;
const isAlike = (a, b) => [0, 1, 2].every((i) => Math.abs(a[i] - b[i]) < FAINT);

// The one colour of a background image that is a gradient with no change in it.
const flatColour = (image) => {
  const stops = new Set(image.includes("url(") ? [] : image.match(/rgba?\([^)]*\)/g));
  return stops.size === 1 ? rgba([...stops][0]) : null;
};

function rootView(showsFaded) {
  const style = getComputedStyle(document.documentElement);
  const canvas = style.colorScheme === "dark" ? [0.07, 0.07, 0.07] : [1, 1, 1];
  const isRtl = getComputedStyle(document.body).direction === "rtl";
  return {
    showsFaded,
    opacity: 1,
    backdrop: backdropOf(style, canvas), // null if it is not one known colour
    // Text that ends before these edges is out of the reach of any scroll bar.
    left: isRtl ? -Infinity : -scrollX,
    top: -scrollY,
    isLaidOut: true,
    inPanel: false,
    inScroller: false,
    isFloating: false,
    mayBeCovered: false,
    isGradientText: false,
  };
}

function backdropOf(style, below) {
  const colour = rgba(style.backgroundColor);
  const base = colour[3] === 1 ? colour : below && over(colour, below);
  if (style.backgroundImage === "none") return base;
  const flat = flatColour(style.backgroundImage);
  return flat && base && over(flat, base);
}

function isClippedAway(element, style) {
  if (isOutOfFlow(style) && style.clip !== "auto") {
    const [top, right, bottom, left] = style.clip.match(/auto|-?[\d.]+/g).map(Number);
    if (right - left <= 1 || bottom - top <= 1) return true;
  }
  if (style.maskImage !== "none" && flatColour(style.maskImage)?.[3] < FAINT) return true;
  if (style.clipPath === "none") return false;
  const [, shape, values] = style.clipPath.match(/^(\w+)\((.*)\)/) ?? [];
  if (shape === "circle" || shape === "ellipse") return parseFloat(values) <= 1;
  if (shape === "path") return !/[1-9]/.test(values);
  if (shape === "polygon") {
    const points = values.split(",").map((point) => point.trim().split(" ").map(px));
    return [0, 1].some((i) => points.every((point) => point[i] === points[0][i]));
  }
  if (shape !== "inset") return false;
  const { width, height } = boxOf(element);
  const lengths = values.split(" round")[0].match(/calc\(.*?\)|\S+/g);
  const [top, right = top, bottom = top, left = right] = lengths;
  const cut = (length, whole) =>
    (length.match(/(?:- ?)?[\d.]+(?:%|px)/g) ?? [])
      .map((term) => px(term.replace(" ", "")) * (term.endsWith("%") ? whole / 100 : 1))
      .reduce((a, b) => a + b, 0);
  const isGone = (a, b, whole) => cut(a, whole) + cut(b, whole) > Math.max(whole - 1, 0);
  return isGone(top, bottom, height || 100) || isGone(left, right, width || 100);
}

function isCollapsed(element, style, view) {
  if (/^(?:inline|contents)$/.test(style.display) || element === document.body) return false;
  if (style.overflow === "visible" && !/paint|strict|content/.test(style.contain)) return false;
  const { width, height } = view.isLaidOut
    ? boxOf(element)
    : { width: parseFloat(style.width), height: parseFloat(style.height) };
  if (!(width <= 1 || height <= 1)) return false;
  // A box with no size does not clip what is positioned against something outside it.
  const escapes = (child) => child instanceof Element && isOutOfFlow(getComputedStyle(child));
  return style.position !== "static" || !childrenOf(element).some(escapes);
}

function isMovedAway(element, style, view, isInline) {
  const isPositioned = style.position !== "static";
  if (!view.isLaidOut) return isPositioned && Math.min(px(style.left), px(style.top)) < -900;
  const isMoved =
    isPositioned || (!isInline && (style.transform !== "none" || style.translate !== "none"));
  if (view.inScroller || !(isMoved || px(style.marginLeft) > FAR)) return false;
  const box = boxOf(element);
  if (style.position === "fixed") return box.left >= innerWidth || box.top >= innerHeight;
  if (box.left >= innerWidth + FAR || box.right < -FAR) return true;
  const parent = element.parentElement;
  const around = box.top > FAR && parent instanceof Element && boxOf(parent);
  return Boolean(around && around.height && box.top > around.bottom + FAR);
}

function opacityOf(style) {
  if (style.filter === "none") return +style.opacity;
  if (px(style.filter.match(/blur\(([\d.]+)/)?.[1]) >= 5) return FAINT / 2;
  // Never 0, which would be excused in text that the scrolling saw: it does not see filters.
  return style.opacity * Math.max(style.filter.match(/opacity\(([\d.]+)/)?.[1] ?? 1, FAINT / 2);
}

const isOpaqueCover = (element) => {
  const style = getComputedStyle(element);
  return style.position === "absolute" && rgba(style.backgroundColor)[3] * style.opacity > 0.95;
};

// The view inside `element`, or null if nothing in it can be seen.
function viewInside(element, tag, style, outer) {
  const opacity = opacityOf(style);
  // Most elements are runs of text, to which transforms, containment and overflow do not apply.
  const isInline = style.display === "inline" && !MEDIA.test(tag);
  const isGone =
    !isDisplayed(style) ||
    isClippedAway(element, style) ||
    isCollapsed(element, style, outer) ||
    isMovedAway(element, style, outer, isInline);
  const view = { ...outer, opacity: outer.opacity * opacity };
  const mayBeClosed =
    isGone ||
    opacity < FAINT ||
    (style.visibility !== "visible" && !outer.inPanel) ||
    /slide|carousel|spoiler/i.test(attributeOf(element, "class"));
  if ((mayBeClosed && isPanel(element)) || (tag === "details" && !element.open)) {
    view.opacity = outer.opacity;
    view.isLaidOut = false;
    view.inPanel ||= style.visibility !== "visible";
    // A slide may have a picture behind its text, and a spoiler is one colour on purpose.
    if (element.querySelector("img, video") || matches(element, '[class*="spoiler"]')) {
      return { ...view, backdrop: null };
    }
  } else if (isGone) return null;
  if (!isInline && style.contentVisibility === "auto") view.isLaidOut = false;
  if (style.backgroundClip === "text") view.isGradientText = true;
  else view.backdrop = backdropOf(style, outer.backdrop);
  if (style.mixBlendMode !== "normal") view.backdrop = null;
  view.isFloating ||= isOutOfFlow(style);
  if (!view.isLaidOut) return view;
  if (isInline && style.position === "static") return view;
  if (style.overflow !== "visible" && /auto|scroll/.test(style.overflow)) {
    view.inScroller ||= element !== document.body && element.scrollWidth > element.clientWidth;
    view.left -= Math.abs(element.scrollLeft);
    view.top -= element.scrollHeight - element.clientHeight; // A chat's log grows upwards.
  }
  const hasCover = (child) =>
    child instanceof Element && !firstChildOf(child) && isOpaqueCover(child);
  view.mayBeCovered ||=
    px(style.zIndex) < 0 ||
    (style.display !== "inline" && childrenOf(element, tag).some(hasCover));
  return view;
}

// Everything that paints, with the area that it may cover. Images are not loaded, so theirs is
// not known, and their parent's is used.
const painted = once(() => {
  const found = [];
  const paints = (style) => style.backgroundImage !== "none" || rgba(style.backgroundColor)[3] > 0;
  const pseudoPaints = (element, name) => {
    const style = getComputedStyle(element, name);
    return style.content !== "none" && isOutOfFlow(style) && paints(style);
  };
  for (const { element, tag, style } of displayedElements()) {
    if (MEDIA.test(tag)) {
      const holder = element.parentElement?.closest(":not(picture, a, span)") ?? element;
      const wider = boxOf(holder);
      found.push({ element, box: isOutOfFlow(style) ? wider : boxOf(element), wider });
    } else if (
      style.position !== "static" &&
      (pseudoPaints(element, "::before") || pseudoPaints(element, "::after"))
    ) {
      found.push({ element, box: boxOf(element) });
    } else if (style.position !== "fixed" && paints(style)) {
      const colour = backdropOf(style, null);
      found.push({ element, box: boxOf(element), colour, isBackground: true });
    }
  }
  return found;
});

let overlapTests = 0;

// Whether something other than its ancestors' backgrounds may lie behind the text.
function hasOwnBackdrop(node, box, view) {
  if (++overlapTests > MAX_OVERLAP_TESTS) return true;
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  const holds = (area) => area.left <= x && x <= area.right && area.top <= y && y <= area.bottom;
  return painted().some(({ element, box: area, wider, colour, isBackground }) => {
    if (isBackground && Node.prototype.contains.call(element, node)) return false;
    if (colour && isAlike(colour, view.backdrop)) return false;
    return holds(view.isFloating && wider ? wider : area);
  });
}

// Dialogs and banners are fixed, and can be dismissed, so they do not count as covers.
function isCovered(element, box) {
  if (++overlapTests > MAX_OVERLAP_TESTS) return false;
  const [left, top] = [scrollX, scrollY];
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2 + top];
  scrollTo({ top: y - innerHeight / 2, behavior: "instant" });
  const stack = document.elementsFromPoint(x, y - scrollY);
  const shift = top - scrollY;
  const covers = (other) => {
    const style = getComputedStyle(other);
    const area = boxOf(other);
    const hidesAll =
      area.left <= box.left + 1 &&
      area.right >= box.right - 1 &&
      area.top <= box.top + shift + 2 &&
      area.bottom >= box.bottom + shift - 2;
    const isPlain = other.contains(element) || (!firstChildOf(other) && isOpaqueCover(other));
    return hidesAll && isPlain && rgba(style.backgroundColor)[3] === 1;
  };
  const isHidden = stack.slice(0, Math.max(stack.indexOf(element), 0)).some(covers);
  scrollTo({ left, top, behavior: "instant" });
  return isHidden;
}

const range = new Range();

// "shown", "hidden", or "faded": hidden in a way that a page may be about to undo.
function textVisibility(node, size, element, style, view) {
  const wasSeen = seenWhileScrolling.has(element);
  if (style.visibility !== "visible" && !view.inPanel && !wasSeen) return "hidden";
  if (px(style.fontSize) < 4 || style.webkitTextSecurity !== "none") return "hidden";
  let box = null;
  if (view.isLaidOut) {
    range.selectNodeContents(node);
    box = range.getBoundingClientRect();
    const isSquashed = box.width < Math.min(size / 2, 3) && box.height < 50;
    if (box.height < MIN_TEXT_HEIGHT || (isSquashed && size > 3)) return "hidden";
    if (box.right <= view.left || box.bottom <= view.top) return "hidden";
  }
  if (style.textIndent !== "0px") {
    const indent = px(style.textIndent);
    const isPushedOut = style.textIndent.endsWith("%") ? indent >= 100 : Math.abs(indent) > 900;
    if (isPushedOut && (!box || style.overflow !== "visible" || indent > FAR)) return "hidden";
  }
  const ink = rgba(style.webkitTextFillColor);
  const blendsIn = view.backdrop && isAlike(over(ink, view.backdrop), view.backdrop);
  if ((ink[3] < FAINT || blendsIn) && !view.isGradientText) {
    const hasOutline = style.textShadow !== "none" || px(style.webkitTextStrokeWidth) > 0;
    // A PDF viewer lays transparent text over its picture of the page.
    const isReadable =
      hasOutline ||
      (ink[3] < FAINT ? matches(element, ".textLayer *") : box && hasOwnBackdrop(node, box, view));
    if (!isReadable) return "hidden";
  }
  // The scrolling records any opacity above 0 as visible.
  const isFaint = view.opacity < FAINT && !(wasSeen && view.opacity === 0);
  if (view.showsFaded) return "shown";
  return isFaint || (box && view.mayBeCovered && isCovered(element, box)) ? "faded" : "shown";
}
