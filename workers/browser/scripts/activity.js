// Runs in the page's own world, before its scripts. It tracks timers and scroll handlers, so that
// we wait for and scroll only pages that may change. The other scripts ask through events.
(() => {
  const { apply } = Reflect;
  const now = performance.now.bind(performance);
  const [Event, dispatch] = [CustomEvent, dispatchEvent.bind(window)];
  const POLL_AFTER = 2; // A delay that has run out this often is a poll or an animation.
  const timeouts = Object.create(null);
  const fired = Object.create(null);

  const watch = (start, stop, kind, repeats) => {
    window[start] = new Proxy(window[start], {
      apply(original, _, args) {
        const callback = args[0];
        const delay = kind === "timer" ? +args[1] || 0 : 0;
        const isCode = typeof callback !== "function";
        if (!isCode) {
          args[0] = function () {
            fired[delay] = (fired[delay] || 0) + 1;
            if (repeats) timer.due = now() + delay;
            else delete timeouts[kind + id];
            return apply(callback, this, arguments);
          };
        }
        const timer = { delay, due: now() + delay, once: isCode && !repeats };
        const id = apply(original, window, args);
        timeouts[kind + id] = timer;
        return id;
      },
    });
    window[stop] = new Proxy(window[stop], {
      apply(original, _, args) {
        delete timeouts[kind + args[0]];
        return apply(original, window, args);
      },
    });
  };
  watch("setTimeout", "clearTimeout", "timer", false);
  watch("setInterval", "clearInterval", "timer", true);
  watch("requestAnimationFrame", "cancelAnimationFrame", "frame", false);
  watch("requestIdleCallback", "cancelIdleCallback", "idle", false);

  let watchesScroll = false;
  const spy = (type, method, isAboutScroll) => {
    type.prototype[method] = new Proxy(type.prototype[method], {
      apply(original, self, args) {
        watchesScroll ||= isAboutScroll(args[0]);
        return apply(original, self, args);
      },
    });
  };
  spy(EventTarget, "addEventListener", (type) => type === "scroll" || type === "scrollend");
  const observed = new Set();
  spy(IntersectionObserver, "observe", (element) => !!observed.add(element));

  addEventListener("frugal-observers", () => {
    for (const element of observed) {
      element?.dispatchEvent?.(new Event("frugal-observed", { composed: true }));
    }
  });

  addEventListener("frugal-tex", () => {
    for (const { typesetRoot, inputJax, math } of window.MathJax?.startup?.document?.math ?? []) {
      if (inputJax?.name === "TeX") typesetRoot?.setAttribute("data-frugal-tex", math);
    }
  });

  addEventListener("frugal-ask", () => {
    let next = Infinity;
    let polls = false;
    for (const key in timeouts) {
      const { delay, due, once } = timeouts[key];
      if (once && due < now()) delete timeouts[key];
      else if (fired[delay] >= POLL_AFTER) polls = true;
      else if (due < next) next = due;
    }
    const scrolls = watchesScroll || !!(window.onscroll || document.onscroll);
    dispatch(new Event("frugal-tell", { detail: `${next - now()} ${+polls} ${+scrolls}` }));
  });
})();
