import {
  createHealthCheckRequest,
  type HttpRequest,
  type HttpResponse,
  type HttpResult,
  type RequestHandler,
} from '../../model/http.js';
import { sleepUnref } from '../../util/clock.js';
import { getSiteName } from '../../util/url.js';
import { isForwardedServerError } from '../middleware/proxy.js';
import { getRedirectTarget } from '../middleware/redirect.js';
import { isCertificateFailure } from './interception-detector.js';

/** An origin that responded earlier. */
interface ReferenceOrigin {
  request: HttpRequest;
  /** The summary of its robots.txt response, if that was requested over HTTP. */
  baseline?: string | undefined;
}

/** This many of the first origins are kept in each list, and as many of the latest. */
const REFERENCE_COUNT = 3;
/** The latest origin is requested first, and the unverified only if it has not passed within this time. */
const FALLBACK_DELAY_MS = 500;

/** Tests connectivity by requesting the robots.txt of origins that responded earlier, and comparing the responses. */
export class ReferenceOrigins {
  readonly #send: RequestHandler;
  /** Origins that a captive portal cannot have impersonated: HTTPS ones, and those with an ordinary robots.txt. */
  readonly #verified: ReferenceOrigin[] = [];
  readonly #secure: ReferenceOrigin[] = [];
  /** The first origins to respond in any way. They are used while `#verified` has no other site. */
  readonly #unverified = new Map<string, ReferenceOrigin>();

  /** `send` must bypass every cache. */
  constructor(send: RequestHandler) {
    this.#send = send;
  }

  get hasVerified(): boolean {
    return this.#verified.length > 0;
  }

  get hasSecure(): boolean {
    return this.#secure.length > 0;
  }

  /** Records an origin's first response, or its robots.txt response. Returns true if that verifies the origin. */
  add({ url, headers, issuers }: HttpRequest, response: HttpResponse, isSuspicious: boolean): boolean {
    const isSecure = url.protocol === 'https:';
    const baseline = !isSecure && url.pathname === '/robots.txt' ? summarizeResponse(url, response) : undefined;
    const isVerified = isSecure || (baseline !== undefined && !isSuspicious);
    const isUnverifiedKept = this.#unverified.size < 2 * REFERENCE_COUNT || this.#unverified.has(url.origin);
    if (!isVerified && !isUnverifiedKept) return false;

    const request = { ...createHealthCheckRequest(url.origin, response.isPrivate === true), issuers };
    // The baseline may depend on a `--header` value, such as a cookie.
    const reference = { request: baseline === undefined ? request : { ...request, headers }, baseline };
    if (isVerified) appendReference(this.#verified, reference);
    if (isSecure) appendReference(this.#secure, reference);
    else if (isUnverifiedKept && !this.#unverified.get(url.origin)?.baseline)
      this.#unverified.set(url.origin, reference);
    return isVerified;
  }

  /** Whether a reference exists that does not belong to `excludedSite`. */
  hasReference(excludedSite?: string): boolean {
    return this.#listReferences().some(({ request }) => getSiteName(request.url) !== excludedSite);
  }

  /** Returns the first result that matches its origin's earlier response, or undefined if none does. */
  checkConnection(): Promise<HttpResult | undefined> {
    const isStrict = this.#countVerifiedSites() > 1;
    return this.#findMatch(this.#listReferences(), (reference, result) => matchesBaseline(reference, result, isStrict));
  }

  /** Whether the HTTPS references, or `earlierRequests`, now fail on their certificates; undefined if in another way. */
  async isTlsIntercepted(earlierRequests?: readonly HttpRequest[]): Promise<boolean | undefined> {
    const isEarlierAttempt = earlierRequests !== undefined;
    const requests = earlierRequests ?? this.#secure.map(({ request }) => request);
    let hasCertificateFailure = false;
    const match = await this.#findMatch(
      requests.map((request) => ({ request })),
      (reference, result) => {
        hasCertificateFailure ||= isCertificateFailure(result) && !(isEarlierAttempt && mayLackIssuers(result));
        return matchesBaseline(reference, result, false);
      },
    );
    return match ? false : hasCertificateFailure || undefined;
  }

  /** Whether any of `requests` gets a response. */
  async isAnyReachable(requests: readonly HttpRequest[]): Promise<boolean> {
    const references = requests.map((request) => ({ request }));
    const match = await this.#findMatch(
      references,
      (reference, result) => mayLackIssuers(result) || matchesBaseline(reference, result, false),
    );
    return match !== undefined;
  }

  #countVerifiedSites(): number {
    return new Set(this.#verified.map(({ request }) => getSiteName(request.url))).size;
  }

  #listReferences(): ReferenceOrigin[] {
    if (this.#countVerifiedSites() > 1) return this.#verified;
    const unverified = [...this.#unverified.values()].filter((reference) => !this.#verified.includes(reference));
    // Any response matches a reference without a baseline, a portal's too, so those are the last resort.
    const comparable = [...unverified.filter(({ baseline }) => baseline !== undefined), ...this.#verified];
    return comparable.length > 0 ? comparable : unverified;
  }

  #findMatch(
    references: readonly ReferenceOrigin[],
    isMatch: (reference: ReferenceOrigin, result: HttpResult) => boolean,
  ): Promise<HttpResult | undefined> {
    let match: HttpResult | undefined;
    const attempts = references.toReversed().map(async (reference, index) => {
      if (index > 0) await sleepUnref(FALLBACK_DELAY_MS);
      if (match) return match;
      const result = await this.#send(reference.request);
      if (!isMatch(reference, result)) throw new Error(`${reference.request.url.origin} did not respond as before.`);
      match = result;
      return result;
    });
    return Promise.any(attempts).catch(() => undefined);
  }
}

/** The intermediate certificates that an origin needed in an earlier attempt at the run are not stored. */
function mayLackIssuers(result: HttpResult): boolean {
  return result.kind === 'error' && result.certificateChain !== undefined;
}

function appendReference(references: ReferenceOrigin[], reference: ReferenceOrigin): void {
  if (references.some(({ request }) => request.url.origin === reference.request.url.origin)) return;
  if (references.push(reference) > 2 * REFERENCE_COUNT) references.splice(REFERENCE_COUNT, 1);
}

/** The parts of a robots.txt response that are stable between requests, and that a portal would change. */
function summarizeResponse(url: URL, response: HttpResponse): string {
  const mediaType = response.headers['content-type']?.split(';')[0];
  return `${response.status} ${getRedirectTarget(url, response)?.host ?? mediaType}`;
}

/** `isStrict` is false if there is one reference site, whose new error status may be its own. */
function matchesBaseline({ request, baseline }: ReferenceOrigin, result: HttpResult, isStrict: boolean): boolean {
  if (result.kind === 'error') return false;
  if (request.url.protocol === 'https:' || baseline === summarizeResponse(request.url, result)) return true;
  if (result.status === 511 || isForwardedServerError(result)) return false;
  return baseline === undefined || result.status === 429 || (!isStrict && result.status >= 400);
}
