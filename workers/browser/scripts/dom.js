// What the other scripts share. `tab.py` joins the files that a call needs into one function.
const NOT_CONTENT = new Set(["script", "style", "noscript", "template", "link", "head"]);

// A form's fields shadow its properties: <input name="childNodes"> is enough.
const getter = (type, name) => {
  const { get } = Object.getOwnPropertyDescriptor(type.prototype, name);
  return (node) => get.call(node);
};
const tagOf = getter(Element, "localName");
const shadowOf = getter(Element, "shadowRoot");
const firstChildOf = getter(Node, "firstChild");
const nextSiblingOf = getter(Node, "nextSibling");
const textOf = getter(Node, "textContent");
const attributeOf = (element, name) => Element.prototype.getAttribute.call(element, name) ?? "";
const matches = (element, selector) => Element.prototype.matches.call(element, selector);
const boxOf = (element) => Element.prototype.getBoundingClientRect.call(element);

// Quicker than `childNodes`, which makes a live list.
const nodesOf = (parent) => {
  const nodes = [];
  for (let node = firstChildOf(parent); node; node = nextSiblingOf(node)) nodes.push(node);
  return nodes;
};

// In the order shown: a shadow root replaces its host's children, which appear in its slots.
const childrenOf = (element, tag = tagOf(element)) => {
  const slotted = tag === "slot" && element.assignedNodes ? element.assignedNodes() : [];
  return slotted.length ? slotted : nodesOf(shadowOf(element) || element);
};

// A computed style. Lookups are most of a snapshot's time, and are quickest by a fixed name, so
// what is asked of nearly every element is copied once. Other properties are looked up on demand.
const ON_DEMAND = new Proxy({}, { get: (_, name, style) => style.computed[name] });
const styleOf = (element, computed = getComputedStyle(element)) => ({
  __proto__: ON_DEMAND,
  computed,
  display: computed.display,
  position: computed.position,
  visibility: computed.visibility,
  opacity: computed.opacity,
  filter: computed.filter,
  maskImage: computed.maskImage,
  clipPath: computed.clipPath,
  mixBlendMode: computed.mixBlendMode,
  backgroundClip: computed.backgroundClip,
  backgroundColor: computed.backgroundColor,
  backgroundImage: computed.backgroundImage,
  whiteSpaceCollapse: computed.whiteSpaceCollapse,
  verticalAlign: computed.verticalAlign,
  textDecorationLine: computed.textDecorationLine,
  fontSize: computed.fontSize,
  textIndent: computed.textIndent,
  webkitTextSecurity: computed.webkitTextSecurity,
  webkitTextFillColor: computed.webkitTextFillColor,
});

const isDisplayed = (style) => {
  const { display } = style;
  return display === "inline" || (display !== "none" && style.contentVisibility !== "hidden");
};
const isOutOfFlow = ({ position }) => position === "absolute" || position === "fixed";

function* displayedElements() {
  const stack = document.body ? [document.body] : [];
  while (stack.length) {
    const element = stack.pop();
    const tag = tagOf(element);
    if (NOT_CONTENT.has(tag)) continue;
    const style = getComputedStyle(element);
    if (!isDisplayed(style)) continue;
    const children = tag === "iframe" ? [] : childrenOf(element, tag);
    yield { element, tag, style, children };
    for (const child of children) if (child instanceof Element) stack.push(child);
  }
}

// The share of the window that a frame takes, or 0 if this is no frame worth reading.
const frameShare = (element, tag, style) => {
  if ((tag !== "iframe" && tag !== "frame") || style.visibility !== "visible") return 0;
  const { width, height } = boxOf(element);
  return width >= 100 && height >= 50 ? (width * height) / (innerWidth * innerHeight) : 0;
};

// Elements that were visible at some point while scrolling. Many fade out again afterwards.
const seenWhileScrolling = (globalThis[Symbol.for("frugal.seen")] ??= new Map());

// Text that is fading in counts as it will be at the end.
const finishAnimations = () => {
  for (const animation of document.getAnimations()) {
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime) && animation.playbackRate) {
      if (animation.playState === "running") animation.finish();
    }
  }
};
