// What a visitor sees in one frame: `look` measures it and `copy` writes it out as HTML.
(() => {
  const UNSEEN = new Set(["script", "style", "noscript", "template", "link", "head"]);
  const VOID = /^(?:area|base|br|col|embed|hr|img|input|meta|source|track|wbr)$/;
  // Written whole: their hidden parts are what the page pipeline reads.
  const WHOLE = "math, mjx-container, .katex, .mwe-math-element, svg, select, textarea";
  // Hidden for now: a closed tab is a click away, and React streams content in these.
  const WAITING = '[role="tabpanel"], [hidden="until-found"], div[hidden][id*="S:"]';
  const SHORT_LINE = 60;
  const SCRIPT_START = 4000;
  const BUSY_AFTER_MS = 100;
  const LOADED_WITHIN_MS = 30;

  // A form's fields shadow its properties: <input name="childNodes"> is enough.
  const getter = (type, name) => {
    const { get } = Object.getOwnPropertyDescriptor(type.prototype, name);
    return (node) => get.call(node);
  };
  const tagOf = getter(Element, "localName");
  const attributesOf = getter(Element, "attributes");
  const shadowOf = getter(Element, "shadowRoot");
  const nodesOf = getter(Node, "childNodes");
  const matches = (element, selector) => Element.prototype.matches.call(element, selector);

  const childrenOf = (element, tag) => {
    const slotted = tag === "slot" && element.assignedNodes ? element.assignedNodes() : [];
    return slotted.length ? slotted : nodesOf(shadowOf(element) || element);
  };

  const isHidden = (element, style) => {
    if (style.display === "none" || style.contentVisibility === "hidden") return true;
    if (style.position !== "absolute" && style.position !== "fixed") return false;
    const box = Element.prototype.getBoundingClientRect.call(element);
    const isDot = box.width <= 1 && box.height <= 1 && style.overflow === "hidden";
    return isDot || (style.direction === "ltr" && box.right + scrollX < -500);
  };

  const showsText = (style) => style.visibility === "visible" && style.fontSize !== "0px";

  const shownFrame = (element, tag, style) => {
    if ((tag !== "iframe" && tag !== "frame") || style.visibility !== "visible") return 0;
    const { width, height } = element.getBoundingClientRect();
    return width >= 100 && height >= 50 ? (width * height) / (innerWidth * innerHeight) : 0;
  };

  // Resolves once the page has no task left to run, or to true if it is too busy for that.
  const isBusy = () =>
    new Promise((resolve) => {
      setTimeout(resolve, BUSY_AFTER_MS, true);
      scheduler.postTask(() => resolve(false), { priority: "background" });
    });

  const timers = () => {
    let answer = "Infinity 1"; // document.open() removes the listener that would answer.
    addEventListener("frugal-tell", (event) => (answer = `${event.detail}`), { once: true });
    dispatchEvent(new CustomEvent("frugal-ask"));
    const [nextMs, polls] = answer.split(" ").map(Number);
    return { next_timer_s: Number.isFinite(nextMs) ? nextMs / 1000 : null, polls: polls > 0 };
  };

  const loadedSoon = () =>
    new Promise((resolve) => {
      setTimeout(resolve, LOADED_WITHIN_MS);
      addEventListener("load", resolve, { once: true });
    });

  async function look(selector, scriptsRun) {
    if (scriptsRun && document.readyState !== "complete") await loadedSoon();
    const scripted = document.querySelector('script:not([type*="json"]), [onload]');
    const busy = scripted && scriptsRun ? await isBusy() : false;
    const sight = { size: 0, short_lines: [], has_frames: false, found: !selector };
    const search = (root) => (sight.found ||= root.querySelector(selector) !== null);
    const stack = document.body ? [document.body] : [];
    search(document);
    while (stack.length) {
      const element = stack.pop();
      const tag = tagOf(element);
      if (UNSEEN.has(tag)) continue;
      const style = getComputedStyle(element);
      if (isHidden(element, style)) continue;
      if (shadowOf(element)) search(shadowOf(element));
      if (shownFrame(element, tag, style)) sight.has_frames = true;
      if (tag === "iframe") continue;
      for (const child of childrenOf(element, tag)) {
        if (child instanceof Element) stack.push(child);
        else if (child instanceof Text) {
          const text = child.data.trim();
          if (!text || !showsText(style)) continue;
          sight.size += text.length;
          if (text.length < SHORT_LINE && sight.short_lines.length < 300) {
            sight.short_lines.push(text.toWellFormed());
          }
        }
      }
    }
    return {
      ...sight,
      ...timers(),
      busy,
      state: document.readyState,
      scripted: scripted !== null,
      bundled: document.querySelector('script[src], script[type="module"]') !== null,
      refresh: document.querySelector('meta[http-equiv="refresh" i]')?.content ?? "",
    };
  }

  const ESCAPES = { "&": "&amp;", "<": "&lt;", '"': "&quot;" };
  const escape = (text) => text.replace(/[&<"]/g, (character) => ESCAPES[character]);

  // `token` stands in for each frame, whose element is marked for the caller to find.
  function copy(token, maxDepth, maxChars, isFrame) {
    const frames = [];
    let html = "";
    let tooDeep = false;

    const open = (element, tag) => {
      let text = `<${tag}`;
      for (let { name, value } of attributesOf(element)) {
        // Whether it is shown has been decided here, and is not to be guessed again.
        if (name === "hidden" || name === "style" || value.startsWith("data:")) continue;
        const isAddress = name === "href" || name === "src";
        if (isFrame && isAddress && URL.canParse(value, element.baseURI)) {
          value = new URL(value, element.baseURI).href;
        }
        text += ` ${name}="${escape(value)}"`;
      }
      return `${text}>`;
    };

    const write = (element, depth) => {
      if ((tooDeep ||= depth > maxDepth) || html.length > maxChars) return;
      let tag = tagOf(element);
      if (tag === "script") {
        // The pipeline knows bot walls by their scripts, and MathJax keeps its TeX in them.
        const start = element.textContent.slice(0, SCRIPT_START).replace(/<(?=[/!])/g, "< ");
        html += `${open(element, tag)}${start}</script>`;
        return;
      }
      if (UNSEEN.has(tag)) return;
      const style = getComputedStyle(element);
      if (isHidden(element, style) && !matches(element, WAITING)) return;
      if (matches(element, WHOLE)) {
        html += element.outerHTML;
        return;
      }
      if (tag === "iframe" || tag === "frame") {
        const share = shownFrame(element, tag, style);
        if (share) {
          element.setAttribute("data-frugal-frame", frames.length);
          html += `${token}${frames.push(share) - 1};`;
        }
        html += `${open(element, "iframe")}</iframe>`;
        return;
      }
      const children = childrenOf(element, tag);
      const isCustomBox = tag.includes("-") && !/^(?:inline|contents)/.test(style.display);
      if (tag === "frameset") tag = depth || isFrame ? "div" : "body";
      else if (isCustomBox || (tag === "body" && isFrame)) tag = "div";
      html += open(element, tag);
      if (VOID.test(tag)) return;
      if (tag === "pre") html += "\n"; // A parser drops the first line break.
      for (const child of children) {
        if (child instanceof Element) write(child, depth + 1);
        else if (child instanceof Text && showsText(style)) html += escape(child.data);
      }
      html += `</${tag}>`;
    };

    if (!isFrame && document.documentElement) {
      html += `<!doctype html>${open(document.documentElement, "html")}<head>`;
      html += `<title>${escape(document.title)}</title>`;
      for (const element of document.head?.children ?? []) {
        const tag = tagOf(element);
        if (tag === "meta" || tag === "base") html += open(element, tag);
        else if (tag === "script") write(element, 0);
      }
      html += "</head>";
    }
    if (document.body) write(document.body, 0);
    const tooLarge = html.length > maxChars;
    html = tooDeep || tooLarge ? "" : html.toWellFormed();
    return { html, url: location.href, frames, too_deep: tooDeep, too_large: tooLarge };
  }

  const isSelector = (selector) => {
    try {
      return document.createDocumentFragment().querySelector(selector) === null;
    } catch {
      return false;
    }
  };

  return { look, copy, isSelector };
})()
