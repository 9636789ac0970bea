import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { getResponseBody, isSuccessStatus } from '../model/http.js';
import { getDocumentKind } from '../parsers/link-extractors.js';
import { findPathReferences } from '../parsers/path-references.js';
import { MAX_PAGE_BYTES } from '../util/decompress.js';

const MAX_MODULES = 500;
/** A path reference that may be a module specifier. Only a script with one is downloaded again, to find imports. */
const POSSIBLE_SPECIFIER = /^\.{0,2}\/.*(?:\.m?js$|@\d)/;
const IMPORT_SPECIFIER =
  /\b(?:from|import|importScripts)\s{0,9}(?:\(\s{0,9})?["']((?:\.{0,2}\/|https?:\/\/)[^"'\s]{1,2000})["']/g;

/**
 * Returns `fetchResult` with the path references of the modules that its script imports, transitively. A CDN often
 * serves a stub that only imports the real code. The modules get no result rows, since a match may be a comment. The
 * script is marked `isTruncated` if a module's request fails for a reason that may be transient.
 */
export async function withImportedPathReferences(
  fetchResult: FetchResult,
  fetchWithRedirects: FetchWithRedirects,
): Promise<FetchResult> {
  const { url, finalResult: script, fetchOptions } = fetchResult;
  if (script.kind !== 'response' || !script.page) return fetchResult;
  if (getDocumentKind(url.href, script.headers['content-type'] ?? '') !== 'script') return fetchResult;
  const pathReferences = new Set<string>(JSON.parse(script.page.pathReferences));
  if (![...pathReferences].some((reference) => POSSIBLE_SPECIFIER.test(reference))) return fetchResult;

  const moduleOptions: FetchOptions = {
    ...fetchOptions,
    allowPrivateIp: fetchOptions.allowPrivateIp && script.isPrivate === true,
    credentials: undefined,
    isHighPriority: true,
    getBodyMode: () => MAX_PAGE_BYTES,
    // As for a redirect, no filter has been applied to these URLs yet.
    beforeRequest: async (target, hopOptions) => fetchOptions.beforeRequest?.(target, hopOptions, true),
  };
  let { isTruncated } = script;
  // The set grows during the iteration.
  const moduleUrls = new Set([url.href]);
  for (const moduleUrl of moduleUrls) {
    const { url: finalUrl, finalResult: response } = await fetchWithRedirects(new URL(moduleUrl), moduleOptions);
    if (response.kind !== 'response') {
      isTruncated ||= response.kind === 'error' && finalUrl.host === url.host;
      continue;
    }
    isTruncated ||= response.isTruncated || response.status === 429 || response.status >= 500;
    if (!isSuccessStatus(response.status)) continue;
    const source = getResponseBody(response).toString();
    if (moduleUrl !== url.href) for (const reference of findPathReferences(source)) pathReferences.add(reference);
    for (const [, specifier = ''] of source.matchAll(IMPORT_SPECIFIER)) {
      const importedUrl = URL.parse(specifier, finalUrl.href);
      if (!importedUrl || importedUrl.username || importedUrl.password) continue;
      importedUrl.hash = '';
      if (moduleUrls.size < MAX_MODULES) moduleUrls.add(importedUrl.href);
      else isTruncated = true;
    }
  }
  const page = { ...script.page, pathReferences: JSON.stringify([...pathReferences]) };
  return { ...fetchResult, finalResult: { ...script, page, isTruncated } };
}
