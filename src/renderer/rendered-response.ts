import { createHash } from 'node:crypto';
import type { PageParser } from '../downloader/page-parser.js';
import type { HttpResponse } from '../model/http.js';
import type { PageHead, SerializedPage } from '../model/page.js';
import { getRoutePath, type Rendering } from '../model/rendering.js';
import { pickReferenceHeaders } from '../parsers/header-links.js';
import { matchesNotFoundPhrase } from '../parsers/page-signatures.js';
import { cleanText, MAX_TITLE_LENGTH, maskText } from '../parsers/text.js';
import { percentDecode } from '../util/url.js';
import type { PageSnapshot } from './page-renderer.js';
import { mergeRenderedLinks, removeExpectedFailures } from './rendered-links.js';
import type { ResourceLoader } from './resource-loader.js';

export interface RenderedResponseSources {
  /** The requested URL, with its hash route. */
  url: URL;
  response: HttpResponse;
  snapshot: PageSnapshot;
  loader: Pick<ResourceLoader, 'resources' | 'omissions' | 'hasBlockedTracking' | 'hasRequestedData'>;
  parsePage: PageParser;
  extractsLinks: boolean;
  /** The page has no content without its scripts, so an omitted request may have changed what it shows. */
  isRequired: boolean;
  countsDataRequests: boolean;
  /** The URLs of the scripts that read the page's URL. */
  urlDependentScripts: ReadonlySet<string>;
}

const MAX_SCRIPT_ERROR_LENGTH = 300;
/** The errors that a blocked analytics script or beacon causes. */
const BLOCKED_REQUEST_ERROR = /is not defined|Failed to fetch|Network ?Error|aborted/i;
const UNDEFINED_NAME = /[\w$]+(?= is not defined)/;

/** Returns the response with the head, links, body and `--extract` values of the rendered DOM. */
export async function createRenderedResponse(sources: RenderedResponseSources): Promise<HttpResponse> {
  const { url, response, snapshot, loader, parsePage, extractsLinks, isRequired } = sources;
  const location = URL.parse(snapshot.url) ?? url;
  const parsed = await parsePage({
    url: location.origin + location.pathname + location.search,
    contentType: 'text/html; charset=utf-8',
    robotsHeader: response.headers['x-robots-tag'] ?? '',
    referenceHeaders: pickReferenceHeaders(response.headers),
    extractsLinks,
    contentEncoding: undefined,
    // The byte order mark overrides the charset that the original response declared.
    compressedBody: Buffer.from(`\uFEFF${snapshot.html}`),
    isPrefix: false,
  });

  const { isScriptShell, isScriptRedirect, isCookieChallenge, ...structure } = parsed.head ?? {};
  const heading = cleanText(snapshot.heading, MAX_TITLE_LENGTH);
  const head: PageHead = { title: '', ...structure, heading, refreshUrl: '' };
  const scriptErrors = listScriptErrors(sources);
  if (snapshot.isBlank && scriptErrors.length > 0) head.isEmpty = true;
  const isNotFoundView = matchesNotFoundPhrase(head.title) || matchesNotFoundPhrase(heading);

  const [omission] = snapshot.isSettled ? loader.omissions.toSorted() : ['The page was still loading after --timeout.'];
  const rendering: Rendering = { isRendered: true, textDigest: computeTextDigest(snapshot.text, url) };
  if (omission && !isRequired && (isNotFoundView || snapshot.isBlank)) {
    // The missing response may have made the scripts discard the content, so the HTML is the better evidence.
    return { ...response, rendering: { isRendered: false, errorMessage: maskText(omission) } };
  }
  if (omission && isRequired) {
    rendering.errorMessage = maskText(omission);
    rendering.isInconclusive = isNotFoundView || snapshot.isBlank || isScriptShell === true || response.status >= 400;
  }
  const renderedResponse: HttpResponse = {
    ...response,
    body: undefined,
    ...parsed,
    head,
    rendering,
    reused: undefined,
  };
  if (!parsed.page) return renderedResponse;

  const polledUrls = new Set(snapshot.polledUrls);
  const resources = [...loader.resources, ...snapshot.cachedResources].filter(({ url }) => !polledUrls.has(url));
  const { page, hasNewLinks, hasNewAnchors } = mergeRenderedLinks({
    pageUrl: location,
    staticPage: response.page,
    domPage: parsed.page,
    resources: removeExpectedFailures(resources, isNotFoundView),
    countsDataRequests: sources.countsDataRequests,
  });
  const isInert =
    !(hasNewLinks || hasNewAnchors || !snapshot.isSettled || loader.hasRequestedData) &&
    !resources.some(({ url }) => sources.urlDependentScripts.has(url));
  // A script that uses the id of an element as a variable names it only in its error.
  const selectors = snapshot.selectors?.concat(
    snapshot.scriptErrors.flatMap((error) => UNDEFINED_NAME.exec(error) ?? []),
  );
  return {
    ...renderedResponse,
    page: addScriptErrors(page, scriptErrors),
    rendering: { ...rendering, hasNewLinks, hasNewAnchors, inertSelectors: isInert ? selectors : undefined },
  };
}

/** Omits the errors that a visitor would not get, because they may follow from a request that was not sent. */
function listScriptErrors({ snapshot, loader }: Pick<RenderedResponseSources, 'snapshot' | 'loader'>): string[] {
  if (loader.omissions.length > 0) return [];
  return snapshot.scriptErrors
    .filter((message) => !(loader.hasBlockedTracking && BLOCKED_REQUEST_ERROR.test(message)))
    .map((message) => cleanText(message, MAX_SCRIPT_ERROR_LENGTH))
    .sort();
}

function addScriptErrors(page: SerializedPage, messages: readonly string[]): SerializedPage {
  if (messages.length === 0) return page;
  const metadata: { issues: [issue: string, detail: string][] } = JSON.parse(page.metadata);
  for (const message of messages) metadata.issues.push(['script_error', message]);
  return { ...page, metadata: JSON.stringify(metadata) };
}

/** An error view may repeat the requested path, or its last segment. */
function computeTextDigest(text: string, url: URL): string {
  const path = percentDecode(getRoutePath(url));
  const lastSegment = path.split('/').findLast(Boolean);
  const words = text.split(/[\s"'“”]+/).filter((word) => !word.includes(path) && word !== lastSegment);
  return createHash('sha256').update(words.join(' ')).digest('base64url');
}
