import type { StorageItem } from './page-renderer.js';

/** The global variable under which `PAGE_SCRIPT` defines `waitUntilIdle`, `scrollNext`, `createSnapshot` and `unload`. */
export const PAGE_API = '__linkledger';

/**
 * Runs in each document before the page's own scripts. It is a string because it must reach the browser exactly as
 * written, whatever a compiler or bundler does to this module.
 */
export const PAGE_SCRIPT = String.raw`(() => {
  if (window !== top || location.protocol === 'about:') return;
  const TICK_MS = 15;
  const IDLE_TICK_COUNT = 5;
  const MAX_TIMER_MS = 1000;
  const MAX_BUSY_MS = 2500;
  // A page without content gets longer, since it may show a splash screen or redirect after a countdown.
  const EMPTY_IDLE_TICK_COUNT = 30;
  const EMPTY_MAX_TIMER_MS = 5000;
  const EMPTY_MAX_BUSY_MS = 6000;
  const MAX_NOTICE_LENGTH = 120;
  const MAX_TEXT_LENGTH = 20000;
  const MAX_SELECTORS = 2000;

  const { setTimeout, clearTimeout, setInterval, fetch, requestAnimationFrame, stop } = window;
  const { open: openDocument, close: closeDocument } = Document.prototype;
  const { replaceState } = History.prototype;
  const pendingTimers = new Map();
  const callCounts = new Map();
  const polledUrls = new Set();
  const shadowRoots = new Set();
  const lazyElements = new Set();
  const seenLinks = new Map();
  const selectors = new Set();
  let isOwnQuery = false;
  let randomState = 123456789;
  let pendingFetchCount = 0;
  let pendingFrameCount = 0;
  let changeCount = 0;
  let isInInterval = false;
  let hasScrollListener = false;
  let scrollTop = 0;
  // Unlike readyState, this stays true if a script opens the document again.
  let isParsed = false;
  document.addEventListener('readystatechange', () => { isParsed = true; });

  // A service worker would answer the requests of later pages.
  if (navigator.serviceWorker) navigator.serviceWorker.register = () => new Promise(() => {});
  performance.setResourceTimingBufferSize(10000);

  // A page that shows a random choice of links must show the same in every run. This is the Park-Miller generator.
  Math.random = () => (randomState = (randomState * 48271) % 0x7fffffff) / 0x7fffffff;

  // A third call with the same key is part of a loop, which never ends.
  function isRepeated(key) {
    callCounts.set(key, (callCounts.get(key) ?? 0) + 1);
    return callCounts.get(key) > 2;
  }

  window.setTimeout = (callback, delayMs = 0, ...args) => {
    if (typeof callback !== 'function') {
      const code = String(callback);
      callback = () => (0, eval)(code);
    }
    if (isInInterval || isRepeated(delayMs + Function.prototype.toString.call(callback).slice(0, 200))) {
      return setTimeout(callback, delayMs, ...args);
    }
    const timerId = setTimeout(() => {
      if (pendingTimers.delete(timerId)) changeCount++;
      callback.apply(window, args);
    }, delayMs);
    pendingTimers.set(timerId, Number(delayMs) || 0);
    return timerId;
  };
  window.clearTimeout = window.clearInterval = (timerId) => {
    pendingTimers.delete(timerId);
    clearTimeout(timerId);
  };
  window.setInterval = (callback, delayMs, ...args) => {
    if (typeof callback !== 'function') return setInterval(callback, delayMs);
    return setInterval(() => {
      isInInterval = true;
      try { callback.apply(window, args); } finally { isInInterval = false; }
    }, delayMs);
  };

  // On a busy machine, a frame can take longer than the idle interval. Observers are notified after its callbacks.
  function trackFrame() {
    pendingFrameCount++;
    requestAnimationFrame(() => setTimeout(() => { pendingFrameCount--; changeCount++; }));
  }
  window.requestAnimationFrame = (callback) => {
    const frameId = requestAnimationFrame(callback);
    if (!isInInterval && !isRepeated(Function.prototype.toString.call(callback).slice(0, 200))) trackFrame();
    return frameId;
  };

  function recordPoll(resource) {
    try { polledUrls.add(new URL(resource?.url ?? resource, document.baseURI).href); } catch {}
  }
  function trackFetch(promise) {
    pendingFetchCount++;
    return promise.finally(() => { pendingFetchCount--; changeCount++; });
  }
  window.fetch = (...args) => {
    if (isInInterval) recordPoll(args[0]);
    const promise = fetch(...args);
    return isInInterval || isRepeated(String(args[0]?.url ?? args[0])) ? promise : trackFetch(promise);
  };
  function observeMethod(prototype, name, onCall) {
    const method = prototype[name];
    prototype[name] = function (...args) {
      const result = method.apply(this, args);
      onCall(args, result, this);
      return result;
    };
  }
  observeMethod(XMLHttpRequest.prototype, 'open', ([, url]) => isInInterval && recordPoll(url));
  observeMethod(IntersectionObserver.prototype, 'observe', ([element]) => lazyElements.add(element));
  for (const { prototype } of [IntersectionObserver, ResizeObserver]) {
    observeMethod(prototype, 'observe', () => pendingFrameCount === 0 && trackFrame());
  }
  observeMethod(EventTarget.prototype, 'addEventListener', ([type], _, target) => {
    hasScrollListener ||= type === 'scroll' && (!target || target === window || target === document);
  });

  function recordSelector([selector], _, target) {
    if (!isOwnQuery && target.isConnected !== false && selectors.size <= MAX_SELECTORS) selectors.add(String(selector));
  }
  for (const name of ['querySelector', 'querySelectorAll', 'getElementsByClassName', 'getElementsByTagName']) {
    for (const { prototype } of [Document, Element]) observeMethod(prototype, name, recordSelector);
  }
  for (const name of ['getElementById', 'getElementsByName']) observeMethod(Document.prototype, name, recordSelector);
  for (const name of ['matches', 'closest', 'hasAttribute']) observeMethod(Element.prototype, name, recordSelector);
  observeMethod(DOMTokenList.prototype, 'contains', recordSelector);
  observeMethod(CustomElementRegistry.prototype, 'define', recordSelector);
  function withoutRecording(action) {
    isOwnQuery = true;
    try { return action(); } finally { isOwnQuery = false; }
  }

  // A clock or a progress bar changes only text and styles.
  const mutationObserver = new MutationObserver((records) => {
    const addsElement = ({ addedNodes }) => [...addedNodes].some((node) => node.nodeType === Node.ELEMENT_NODE);
    if (records.some((record) => record.type === 'attributes' || addsElement(record))) changeCount++;
  });
  const observeMutations = (root) =>
    mutationObserver.observe(root, { subtree: true, childList: true, attributeFilter: ['href', 'src', 'srcset', 'id'] });
  observeMutations(document);
  observeMethod(Element.prototype, 'attachShadow', (_, root) => {
    if (root.mode === 'open') shadowRoots.add(root);
    observeMutations(root);
  });

  const queryAll = (selector) => [document, ...shadowRoots].flatMap((root) => [...root.querySelectorAll(selector)]);
  const getText = (element) => (element?.innerText ?? '').replace(/\s+/g, ' ').trim();
  const getPageText = () =>
    [document.body, ...[...shadowRoots].flatMap((root) => [...root.children])]
      .filter((element) => !element?.matches('style, script')).map(getText).join(' ').trim();
  const isEmpty = () => queryAll('a[href], h1').length === 0 && getPageText().length <= MAX_NOTICE_LENGTH;

  // Ticks are counted instead of milliseconds, so that a busy machine extends the wait.
  async function waitUntilIdle() {
    const startedAt = performance.now();
    for (let idleTickCount = 0; ; ) {
      const previousChangeCount = changeCount;
      await new Promise((resolve) => setTimeout(resolve, TICK_MS));
      const isLoading = document.readyState !== 'complete';
      idleTickCount = changeCount === previousChangeCount && !isLoading ? idleTickCount + 1 : 0;
      const elapsedMs = performance.now() - startedAt;
      const isBusy = (maxTimerMs, tickCount) =>
        idleTickCount < tickCount || pendingFetchCount + pendingFrameCount > 0 ||
        [...pendingTimers.values()].some((ms) => ms <= maxTimerMs);
      if (!isParsed) continue;
      if (elapsedMs < MAX_BUSY_MS && isBusy(MAX_TIMER_MS, IDLE_TICK_COUNT)) continue;
      if (elapsedMs < EMPTY_MAX_BUSY_MS && isBusy(EMPTY_MAX_TIMER_MS, EMPTY_IDLE_TICK_COUNT) && withoutRecording(isEmpty)) continue;
      return location.href;
    }
  }

  // Scrolls to each element that an IntersectionObserver waits for, and down the page if a script listens for that.
  // Returns false if there was nothing to scroll to.
  async function scrollNext(maxStepCount) {
    let stepCount = 0;
    const isInViewport = (element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top < innerHeight && bottom >= 0;
    };
    for (; stepCount < maxStepCount; stepCount++) {
      for (const element of lazyElements) {
        if (!element.isConnected || isInViewport(element)) lazyElements.delete(element);
      }
      const [lazyElement] = lazyElements;
      const isAtEnd = scrollTop + innerHeight >= document.documentElement.scrollHeight;
      if (!lazyElement && (isAtEnd || !(hasScrollListener || window.onscroll))) break;
      // A virtualized list removes the rows that leave the viewport.
      for (const link of withoutRecording(() => queryAll('a[href]'))) seenLinks.set(link.getAttribute('href'), link);
      lazyElements.delete(lazyElement);
      if (lazyElement) lazyElement.scrollIntoView({ behavior: 'instant', block: 'center' });
      else window.scrollTo({ top: (scrollTop += innerHeight), behavior: 'instant' });
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    }
    return stepCount > 0;
  }

  // The copy belongs to an inert document, where it loads nothing and runs no custom element's constructor.
  function copyFlattened(node, inertDocument) {
    const copy = inertDocument.importNode(node, node.localName === 'template');
    for (const child of [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes]) {
      copy.appendChild(copyFlattened(child, inertDocument));
    }
    return copy;
  }

  function serializeDocument() {
    const { documentElement } = document;
    const hasShadowRoot = shadowRoots.size > 0 || [...document.querySelectorAll('*')].some((node) => node.shadowRoot);
    const root = hasShadowRoot ? copyFlattened(documentElement, document.implementation.createHTMLDocument()) : documentElement;
    const removedLinks = [...seenLinks.values()].filter((link) => !link.isConnected);
    return '<!doctype html>' + [root, ...removedLinks].map((element) => element.outerHTML).join('');
  }

  // The first h1 of an application is often its name, in a sidebar.
  function findHeading() {
    const [main = document.body] = queryAll('main article').concat(queryAll('main, [role=main], article'));
    const findFirst = (selector) => queryAll(selector).find((element) => !element.closest('nav, aside, body > header'));
    const mainText = getText(main);
    const heading = main?.querySelector('h1, h2');
    if (main !== document.body && heading) return getText(heading);
    if (main !== document.body && mainText.length <= MAX_NOTICE_LENGTH) return mainText;
    return getText(findFirst('h1') ?? findFirst('h2')) || (mainText.length <= MAX_NOTICE_LENGTH ? mainText : '');
  }

  function createSnapshot() {
    const text = getPageText().slice(0, MAX_TEXT_LENGTH);
    return {
      html: serializeDocument(),
      isParsed,
      heading: findHeading(),
      text,
      isBlank: text === '' && queryAll('a[href], img, svg, canvas, video, audio, iframe, object, embed, input, button').length === 0,
      resourceUrls: performance.getEntriesByType('resource').map(({ name }) => name),
      polledUrls: [...polledUrls],
      selectors: selectors.size > MAX_SELECTORS ? undefined : [...selectors],
    };
  }

  // The tab is reused, and each page must see what a first visitor sees.
  function unload() {
    mutationObserver.disconnect();
    stop();
    // Opening a document removes its content and every event listener.
    openDocument.call(document);
    closeDocument.call(document);
    for (let id = setTimeout(() => {}); id > 0; id--) clearTimeout(id);
    for (let id = requestAnimationFrame(() => {}); id > 0; id--) cancelAnimationFrame(id);
    window.setTimeout = window.setInterval = window.requestAnimationFrame = () => 0;
    // From another URL, even a hash route of the same document is loaded anew.
    replaceState.call(history, null, '', location.origin + '/${PAGE_API}');
    window.name = '';
    sessionStorage.clear();
    localStorage.clear();
  }

  const api = { waitUntilIdle, scrollNext, createSnapshot: () => withoutRecording(createSnapshot), unload };
  Object.defineProperty(window, '${PAGE_API}', { value: Object.freeze(api) });
})()`;

/** Returns a script that adds `items` to the local storage of a document, if its origin is `origin`. */
export function createStorageScript(origin: string, items: readonly StorageItem[]): string {
  return `if (window === top && location.origin === ${JSON.stringify(origin)}) {
    for (const { name, value } of ${JSON.stringify(items)}) localStorage.setItem(name, value);
  }`;
}
