import { splitFragment } from '../model/fragment.js';
import { toBuffer } from '../model/http.js';
import type { DevToolsSession } from './devtools-connection.js';
import {
  isNamedByStyleSheet,
  type RenderRequest,
  type ResourceRequest,
  type ResourceResponse,
  type ResourceType,
} from './page-renderer.js';

/** The fields of the DevTools event `Fetch.requestPaused` that are used. */
export interface PausedRequest {
  requestId: string;
  frameId: string;
  resourceType: string;
  request: { url: string; urlFragment?: string; method: string; headers: Record<string, string> };
}

const TYPE_BY_DEVTOOLS_TYPE: Record<string, ResourceType> = {
  Script: 'script',
  Stylesheet: 'style',
  XHR: 'data',
  Fetch: 'data',
  Image: 'image',
  Font: 'font',
  Media: 'media',
  TextTrack: 'media',
  Document: 'frame',
  Ping: 'stream',
  EventSource: 'stream',
  CSPViolationReport: 'stream',
};
/** They describe the transfer, which has ended, or make the browser act outside the page. */
const OMITTED_HEADER =
  /^(?:content-(?:encoding|length|disposition|security-policy.*)|transfer-encoding|connection|refresh|link|alt-svc|nel|report.*|cross-origin-opener-policy|strict-transport-security)$/;
/** A timestamp or a random number, with which a script bypasses caches. */
const CACHE_BUSTER = /(?<=[?&=])(?:1\d{9}(?:\d{3})?|0\.\d{6,})(?=&|$)/g;
/** Two components may request the same data. Any further request is a poll. */
const MAX_AWAITED_REPEATS = 2;
/** Beyond this count a poll is left pending, which stops a loop that has no delay. */
const MAX_ANSWERED_REPEATS = 8;

/** Serves the requests of one page load, and tracks those that the page's content may depend on. */
export class RequestInterceptor {
  /** Increases whenever an awaited request starts or ends. */
  activityCount = 0;
  hasServedDocument = false;
  /** Set when the load has ended. The page then gets no more responses, so its scripts stay idle. */
  isClosed = false;
  /** Resolves to the URL to which a script navigates. */
  readonly redirectUrl: Promise<string>;
  readonly requestedTypes = new Map<string, ResourceType>();
  readonly #session: DevToolsSession;
  readonly #mainFrameId: string;
  readonly #request: RenderRequest;
  readonly #pendingResponses = new Set<Promise<void>>();
  readonly #loadsByKey = new Map<string, { response: Promise<ResourceResponse | undefined>; count: number }>();
  #onRedirect: (url: string) => void = () => {};

  constructor(session: DevToolsSession, mainFrameId: string, request: RenderRequest) {
    this.#session = session;
    this.#mainFrameId = mainFrameId;
    this.#request = request;
    this.redirectUrl = new Promise((resolve) => {
      this.#onRedirect = resolve;
    });
  }

  get hasPendingRequests(): boolean {
    return this.#pendingResponses.size > 0;
  }

  async waitForPendingRequests(): Promise<void> {
    while (this.hasPendingRequests) await Promise.all(this.#pendingResponses);
  }

  handleRequest(paused: PausedRequest): void {
    const { requestId, frameId, resourceType, request } = paused;
    if (resourceType === 'Document' && frameId === this.#mainFrameId) {
      this.#handleNavigation(paused);
      return;
    }
    // The tab still shows the previous page.
    if (!this.hasServedDocument) return;
    const resource: ResourceRequest = {
      url: request.url,
      method: request.method,
      type: TYPE_BY_DEVTOOLS_TYPE[resourceType] ?? 'other',
      headers: Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name.toLowerCase(), value])),
    };
    if (!isNamedByStyleSheet(resource, this.#request.url)) this.requestedTypes.set(resource.url, resource.type);
    const key = `${resource.method} ${resource.type} ${resource.url.replace(CACHE_BUSTER, '')}`;
    const load = this.#loadsByKey.get(key) ?? { response: this.#request.loadResource(resource), count: 0 };
    this.#loadsByKey.set(key, load);
    if (++load.count > MAX_ANSWERED_REPEATS && resource.type === 'data') return;

    const responded = load.response.then((response) => this.#respond(requestId, response));
    if (load.count > MAX_AWAITED_REPEATS) return;
    this.activityCount++;
    this.#pendingResponses.add(responded);
    void responded.then(() => {
      this.activityCount++;
      this.#pendingResponses.delete(responded);
    });
  }

  /** Only the first navigation is served. An aborted one leaves the current document in place. */
  #handleNavigation({ requestId, request }: PausedRequest): void {
    const { url, document } = this.#request;
    void this.#respond(requestId, this.hasServedDocument ? undefined : document);
    const isRedirect = this.hasServedDocument && request.method === 'GET' && request.url !== splitFragment(url.href)[0];
    if (isRedirect) this.#onRedirect(request.url + (request.urlFragment ?? ''));
    this.hasServedDocument = true;
  }

  /** Errors are ignored: they mean that the page has cancelled the request, or has been closed. */
  async #respond(requestId: string, response: ResourceResponse | undefined): Promise<void> {
    if (this.isClosed) return;
    if (response) {
      const isFulfilled = await this.#session
        .send('Fetch.fulfillRequest', toFulfillParameters(requestId, response))
        .then(
          () => true,
          () => false,
        );
      if (isFulfilled) return;
    }
    await abortRequest(this.#session, requestId);
  }
}

/** Fails a paused request, if it still exists. */
export async function abortRequest(session: DevToolsSession, requestId: string): Promise<void> {
  await session.send('Fetch.failRequest', { requestId, errorReason: 'Aborted' }).catch(() => {});
}

/** Returns the parameters of `Fetch.fulfillRequest` that answer a paused request. */
export function toFulfillParameters(requestId: string, { status, headers, body }: ResourceResponse) {
  const responseHeaders = Object.entries(headers).flatMap(([name, values]) =>
    values === undefined || OMITTED_HEADER.test(name) ? [] : values.split('\n').map((value) => ({ name, value })),
  );
  // Without a phrase, the browser rejects a status that it does not know.
  return {
    requestId,
    responseCode: status,
    responsePhrase: '-',
    responseHeaders,
    body: toBuffer(body).toString('base64'),
  };
}
