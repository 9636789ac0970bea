import type { X509Certificate } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { createNetworkError, getResponseBody, isSuccessStatus, type RequestHandler } from '../../model/http.js';
import {
  isSelfIssued,
  isWithinValidity,
  listIssuerUrls,
  parseIssuerFile,
  parsePemBundle,
} from '../../util/certificates.js';
import { PromiseCache } from '../../util/promise-cache.js';
import type { FetchWithRedirects } from './redirect.js';

/** The certificates from which a certification path for one origin may be built. */
interface IssuerCandidates {
  /** In PEM form. */
  issuers: string[];
  /** False if some certificate's issuer could not be downloaded, so that a valid path may still exist. */
  isComplete: boolean;
}

const MAX_DOWNLOADS = 8;
const MAX_CANDIDATES = 32;
const MAX_ISSUER_FILE_BYTES = 64 * 1024;
const ISSUER_FILE_TTL_MS = 60_000;
/** The leaf is within its validity period here, so an expired certificate is an intermediate. */
const MISSING_ISSUER = /^UNABLE_TO_(?:VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)|^CERT_HAS_EXPIRED$/;

/**
 * Completes a certificate chain that is incomplete or does not verify, as browsers do. It downloads the issuers named in
 * the Authority Information Access (AIA) extensions, and repeats the request with them as candidate intermediates.
 *
 * @param fetchIssuer Must not include this middleware, so that one missing certificate never starts a search for another.
 * @param allowPrivate The value of `--allow-private`.
 */
export function createAiaMiddleware(
  send: RequestHandler,
  fetchIssuer: FetchWithRedirects,
  allowPrivate: boolean,
): RequestHandler {
  const candidatesByOrigin = new LRUCache<string, IssuerCandidates>({ max: 1000 });
  const issuersByUrl = new PromiseCache<X509Certificate[]>({ maxSize: 100, getTtlMs: () => ISSUER_FILE_TTL_MS });

  async function downloadIssuers(issuerUrl: string, allowPrivateIp: boolean): Promise<X509Certificate[]> {
    const url = URL.parse(issuerUrl);
    if (!url) return [];
    return issuersByUrl.get(`${allowPrivateIp} ${issuerUrl}`, async () => {
      const { finalResult } = await fetchIssuer(url, {
        allowPrivateIp,
        allowCleartext: false,
        getBodyMode: () => MAX_ISSUER_FILE_BYTES,
        isHighPriority: true,
      });
      const isSuccess = finalResult.kind === 'response' && isSuccessStatus(finalResult.status);
      return isSuccess ? parseIssuerFile(getResponseBody(finalResult)) : [];
    });
  }

  return async (request) => {
    let candidates = candidatesByOrigin.size > 0 ? candidatesByOrigin.get(request.url.origin) : undefined;
    let result = await send(candidates ? { ...request, issuers: candidates.issuers } : request);
    if (result.kind === 'error' && result.certificateChain) {
      // An issuer URL is treated like a redirect: only a private peer may point to a private IP address.
      const allowPrivateIp = allowPrivate || result.isPrivate === true;
      const chain = parsePemBundle(result.certificateChain.join(''));
      candidates = await collectCandidates(chain, (url) => downloadIssuers(url, allowPrivateIp));
      // Incomplete candidates expire, so that a later request repeats the failed download. A ttl of 0 never expires.
      candidatesByOrigin.set(request.url.origin, candidates, { ttl: candidates.isComplete ? 0 : ISSUER_FILE_TTL_MS });
      result = await send({ ...request, issuers: candidates.issuers });
    }
    if (!candidates) return result;
    if (result.kind === 'response') return { ...result, hadIncompleteChain: true };
    const mayHaveValidPath = !candidates.isComplete && MISSING_ISSUER.test(result.code);
    return mayHaveValidPath ? createNetworkError('tls', 'INCOMPLETE_CHAIN') : result;
  };
}

/** Follows the caIssuers URLs from `chain`, which starts with the leaf, level by level. */
async function collectCandidates(
  chain: X509Certificate[],
  downloadIssuers: (url: string) => Promise<X509Certificate[]>,
): Promise<IssuerCandidates> {
  const certificates = new Map(chain.map((certificate) => [certificate.fingerprint256, certificate]));
  const requestedUrls = new Set<string>();
  const listUsable = () => [...certificates.values()].filter((certificate) => isWithinValidity(certificate));
  const listNonRoots = () => listUsable().filter((certificate) => !isSelfIssued(certificate));
  const failedUrls = new Set<string>();
  for (;;) {
    const urls = [...new Set(listNonRoots().flatMap(listIssuerUrls))]
      .filter((url) => !requestedUrls.has(url))
      .slice(0, MAX_DOWNLOADS - requestedUrls.size);
    if (urls.length === 0) break;
    for (const url of urls) requestedUrls.add(url);
    const files = await Promise.all(urls.map(downloadIssuers));
    for (const [index, url] of urls.entries()) if (files[index]?.length === 0) failedUrls.add(url);
    for (const certificate of files.flat()) {
      if (certificates.size < MAX_CANDIDATES) certificates.set(certificate.fingerprint256, certificate);
    }
  }
  const usable = listUsable();
  const lacksIssuer = (certificate: X509Certificate) =>
    listIssuerUrls(certificate).some((url) => failedUrls.has(url)) &&
    !usable.some((issuer) => certificate.checkIssued(issuer));
  const nonRoots = listNonRoots();
  return {
    issuers: nonRoots.filter((certificate) => certificate !== chain[0]).map(String),
    isComplete: !nonRoots.some(lacksIssuer),
  };
}
