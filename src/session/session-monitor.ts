import { isAuthenticatedAction } from '../checker/action-urls.js';
import { AUTHENTICATED_ACTION } from '../checker/url-patterns.js';
import type { FetchOptions, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import type { SessionProbe } from '../storage/session-probes.js';
import { ACCESS_LEVEL, getAccessLevel } from './access-level.js';

/**
 * - `active`: a page that needs the login still works.
 * - `ended`: a page that worked no longer does.
 * - `unproven`: no known page depends on the login.
 * - `unavailable`: the page that would decide it failed for another reason.
 */
export type SessionState = 'active' | 'ended' | 'unproven' | 'unavailable';

/** A URL that worked with the session. */
export interface ProbeCandidate extends SessionProbe {
  /** Set if a page's script made the request. Its headers may hold a token, so such a candidate is never stored. */
  addScriptHeaders?: FetchOptions['cacheMiddleware'];
}

export interface SessionMonitorOptions {
  fetchWithSession: FetchWithRedirects;
  fetchAnonymously: FetchWithRedirects;
  /** Stores a probe for a later attempt at the run. */
  saveProbe(probe: SessionProbe): void;
}

/** This many of the earliest pages are kept as candidates, and as many of the latest. */
const CANDIDATES_PER_END = 4;
/** Each test of a candidate costs a request, so the search ends on a site where nothing needs the login. */
const MAX_TESTED_CANDIDATES = 50;
/** A members' area may be a small part of a site, so the first page of this many top-level directories is tested too. */
const MAX_TESTED_DIRECTORIES = 50;

/**
 * Tells whether the session with one site has ended. A 404 alone cannot show that, so the monitor looks among the pages
 * that worked for a probe: one that an anonymous client gets with less access. It then requests that page again.
 */
export class SessionMonitor {
  readonly #options: SessionMonitorOptions;
  readonly #seenDirectories = new Set<string>();
  /** The first page with a logout link, and the first of each directory. They are tested before `#candidates`. */
  #priorityCandidates: ProbeCandidate[] = [];
  #candidates: ProbeCandidate[] = [];
  #probe: ProbeCandidate | undefined;
  #testedCount = 0;
  #hasSeenLogoutLink = false;
  #runningCheck: Promise<unknown> = Promise.resolve();
  #queuedCheck: Promise<SessionState> | undefined;

  constructor(options: SessionMonitorOptions) {
    this.#options = options;
  }

  /** True if a page is known to depend on the login. */
  get hasProbe(): boolean {
    return this.#probe !== undefined;
  }

  /** True if a page without a logout link may mean that the session has ended. */
  get expectsLogoutLink(): boolean {
    return this.#probe ? this.#probe.accessLevel === ACCESS_LEVEL.loggedIn : this.#hasSeenLogoutLink;
  }

  /** Records a page that worked with the session. */
  addCandidate(candidate: ProbeCandidate): void {
    const isFirstLogoutLink = candidate.accessLevel === ACCESS_LEVEL.loggedIn && !this.#hasSeenLogoutLink;
    this.#hasSeenLogoutLink ||= isFirstLogoutLink;
    if (this.#probe) return;
    if (this.#recordDirectory(candidate) || isFirstLogoutLink) {
      this.#saveProbe(candidate);
      this.#priorityCandidates.splice(isFirstLogoutLink ? 0 : this.#priorityCandidates.length, 0, candidate);
      return;
    }
    const candidates = this.#candidates;
    if (this.#testedCount >= MAX_TESTED_CANDIDATES || candidates.some(({ url }) => url === candidate.url)) return;
    if (candidates.length < CANDIDATES_PER_END) this.#saveProbe(candidate);
    candidates.push(candidate);
    if (candidates.length > 2 * CANDIDATES_PER_END) candidates.splice(CANDIDATES_PER_END, 1);
  }

  /** Returns true if `url` is the first in its top-level directory. */
  #recordDirectory({ url }: ProbeCandidate): boolean {
    const directory = /^\/[^/]+\/(?=.)/.exec(new URL(url).pathname)?.[0];
    const directories = this.#seenDirectories;
    if (!directory || directories.has(directory) || directories.size >= MAX_TESTED_DIRECTORIES) return false;
    directories.add(directory);
    return true;
  }

  /** Resolves to the state at some time after this call. Calls that arrive during one check share the next. */
  checkState(): Promise<SessionState> {
    this.#queuedCheck ??= this.#runningCheck.then(() => {
      this.#queuedCheck = undefined;
      return this.#probe ? this.#requestProbe(this.#probe) : this.#findProbe();
    });
    this.#runningCheck = this.#queuedCheck.catch(() => {});
    return this.#queuedCheck;
  }

  async #findProbe(): Promise<SessionState> {
    // Candidates are added during the search, so only the current ones are tested.
    for (const candidate of [...this.#priorityCandidates, ...this.#candidates]) {
      const anonymousLevel = await fetchAccessLevel(this.#options.fetchAnonymously, removeScriptHeaders(candidate));
      this.#priorityCandidates = this.#priorityCandidates.filter((other) => other !== candidate);
      this.#candidates = this.#candidates.filter((other) => other !== candidate);
      this.#testedCount++;
      if (anonymousLevel === undefined || anonymousLevel >= candidate.accessLevel) continue;
      this.#probe = candidate;
      this.#saveProbe(candidate);
      return this.#requestProbe(candidate);
    }
    return 'unproven';
  }

  #saveProbe({ addScriptHeaders, ...probe }: ProbeCandidate): void {
    if (!addScriptHeaders) this.#options.saveProbe(probe);
  }

  async #requestProbe(probe: ProbeCandidate): Promise<SessionState> {
    const accessLevel = await fetchAccessLevel(this.#options.fetchWithSession, probe);
    if (accessLevel === undefined) return 'unavailable';
    return accessLevel >= probe.accessLevel ? 'active' : 'ended';
  }
}

/** A `beforeRequest` hook that ends a chain at a redirect to a URL with a side effect. */
export const preventActionRedirect: FetchOptions['beforeRequest'] = async (url, _, isRedirect) =>
  isRedirect && isAuthenticatedAction(url) ? { kind: 'prevented', classification: AUTHENTICATED_ACTION } : undefined;

/** Returns `candidate` as an anonymous client would request it. A script may have put a token in its query. */
function removeScriptHeaders(candidate: ProbeCandidate): ProbeCandidate {
  if (!candidate.addScriptHeaders) return candidate;
  return { ...candidate, addScriptHeaders: (request, send) => send({ ...request, hasSecretQuery: true }) };
}

async function fetchAccessLevel(fetch: FetchWithRedirects, probe: ProbeCandidate): Promise<number | undefined> {
  const url = new URL(probe.url);
  const fetchOptions: FetchOptions = {
    allowPrivateIp: probe.isPrivate,
    allowCleartext: url.protocol === 'http:',
    getBodyMode: () => (probe.accessLevel === ACCESS_LEVEL.loggedIn ? 'page' : 'document'),
    isHighPriority: true,
    cacheMiddleware: probe.addScriptHeaders,
    beforeRequest: preventActionRedirect,
  };
  return getAccessLevel(await fetch(url, fetchOptions));
}
