import type { HttpHeaders } from '../model/http.js';

/** Runs pages in a browser. An implementation sends no request of its own: it passes each to `loadResource`. */
export interface PageRenderer {
  /** Starts the browser in the background, because a page will need it. */
  prepare(): void;
  /** Runs one page until it has settled. A page that crashes or hangs is a result, not a rejection. */
  render(request: RenderRequest): Promise<RenderResult>;
  close(): Promise<void>;
}

export interface RenderRequest {
  /** With its fragment, if that is a hash route. */
  url: URL;
  /** The response for `url`. */
  document: ResourceResponse;
  /** What the local storage of the origin of `url` holds when the page starts. */
  localStorage: readonly StorageItem[];
  /** Responds to a request of the page. Undefined makes it fail as a network error. It must not reject. */
  loadResource(request: ResourceRequest): Promise<ResourceResponse | undefined>;
}

/** An entry of local storage. */
export interface StorageItem {
  name: string;
  value: string;
}

/** What a page loads a URL as. `data` is `fetch` or XMLHttpRequest, and `stream` is a beacon or an event source. */
export type ResourceType = 'script' | 'style' | 'data' | 'image' | 'font' | 'media' | 'frame' | 'stream' | 'other';

/** A request that a page makes. */
export interface ResourceRequest {
  url: string;
  method: string;
  type: ResourceType;
  /** By lower-case name. */
  headers: Record<string, string>;
}

export interface ResourceResponse {
  status: number;
  headers: HttpHeaders;
  body: Uint8Array;
}

/** The state of a page after its scripts have run. */
export interface PageSnapshot {
  kind: 'snapshot';
  /** The page's location, which the History API may have changed. */
  url: string;
  /** The serialized DOM, with the content of open shadow roots inside their hosts. */
  html: string;
  /** The heading of the main content, or all of its text if that is short. */
  heading: string;
  /** The start of the visible text. */
  text: string;
  /** The page shows no text, image or control. */
  isBlank: boolean;
  /** False if `--timeout` elapsed while a request was pending. */
  isSettled: boolean;
  /** The URLs that the page loaded from the browser's memory cache, without a call of `loadResource`. */
  cachedResources: Pick<ResourceRequest, 'url' | 'type'>[];
  /** The URLs that `setInterval` callbacks requested. Whether one is seen depends on timing. */
  polledUrls: string[];
  /** The selectors, ids and class names that scripts searched for. Undefined if there were too many to list. */
  selectors: string[] | undefined;
  /** The messages of uncaught exceptions. */
  scriptErrors: string[];
}

/** A script navigated to another document, which was not loaded. */
export interface ScriptRedirect {
  kind: 'redirect';
  url: string;
}

export interface RenderFailure {
  kind: 'failure';
  /** One or more sentences. */
  errorMessage: string;
}

export type RenderResult = PageSnapshot | ScriptRedirect | RenderFailure;

/** Returns true if one of the site's own style sheets made `request`, which is then its link and not the page's. */
export function isNamedByStyleSheet({ headers }: ResourceRequest, pageUrl: URL): boolean {
  const referrer = URL.parse(headers.referer ?? '');
  return referrer?.origin === pageUrl.origin && referrer.pathname.endsWith('.css');
}
