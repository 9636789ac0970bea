import { LRUCache } from 'lru-cache';
import { type HttpResponse, type HttpResult, isSuccessStatus, type NetworkError } from '../../model/http.js';
import { RunError } from '../../util/errors.js';
import { getSiteName } from '../../util/url.js';
import { getRedirectTarget } from '../middleware/redirect.js';

/** A captive portal never sends these, since browsers would cache them. */
const PERMANENT_REDIRECTS = [301, 308];
/** An expired certificate is absent: a list of expired sites is plausible, and a clock that is far ahead is not. */
const INTERCEPTION_CODE = /SELF_SIGNED|^UNABLE_TO_|ALTNAME_INVALID|^CERT_NOT_YET_VALID/;
const MIN_SITES_WITH_ONE_CERTIFICATE = 3;
/** Higher than for certificates, because an owner may forward several domains to one. */
const MIN_SITES_WITH_ONE_REDIRECT = 10;
/** Two URLs of one site often share a title, as `/` and `/index.html` do. */
const MIN_PAGES_WITH_ONE_TITLE = 3;
const MAX_SIGNATURES = 2000;

/** Whether `result` is a certificate error that an intercepting proxy, a captive portal or a wrong clock can cause. */
export function isCertificateFailure(result: HttpResult): boolean {
  return result.kind === 'error' && result.stage === 'tls' && INTERCEPTION_CODE.test(result.code);
}

/** Recognizes results that may come from a captive portal or an intercepting proxy in place of the requested site. */
export class InterceptionDetector {
  /** By redirect target or page title: where and when it first appeared, and how often since. */
  readonly #signatures = new LRUCache<string, { site: string; firstSeenAt: number; count: number }>({
    max: MAX_SIGNATURES,
  });
  readonly #sitesByCertificate = new SiteCounter();
  readonly #sitesByRedirectTarget = new SiteCounter();

  /**
   * Whether `response` needs a connectivity check before it is used. `verifiedAt` is the latest time at which HTTP is
   * known not to have been intercepted: a signature that appeared before then is not a portal's.
   */
  isSuspicious(url: URL, response: HttpResponse, receivedAt: number, verifiedAt: number): boolean {
    return url.protocol === 'http:' && this.#matchesPortal(url, response, receivedAt, verifiedAt);
  }

  /** Counts the site of `url` under the certificate that was rejected, for `assertDistinctCertificates`. */
  recordCertificateFailure(url: URL, { code, certificateId }: NetworkError): void {
    const key = code === 'CERT_NOT_YET_VALID' ? code : certificateId;
    if (key) this.#sitesByCertificate.add(key, getSiteName(url));
  }

  /** Throws RunError if most sites failed on one certificate or root. Call it only while no HTTPS site has responded. */
  assertDistinctCertificates(): void {
    const majority = this.#sitesByCertificate.findMajority(MIN_SITES_WITH_ONE_CERTIFICATE);
    if (!majority) return;
    throw new RunError(
      majority.key === 'CERT_NOT_YET_VALID'
        ? `The certificates of ${majority.siteCount} hosts are not valid yet, and none is valid. Check this machine's clock.`
        : `No HTTPS host could be verified, and ${majority.siteCount} hosts present the same untrusted root or certificate. ` +
            'Log in to the captive portal, or give the root of the intercepting proxy with --ca-file. ' +
            'If the certificates are really theirs, add an HTTPS URL that works.',
    );
  }

  /** Throws RunError if most sites redirect to one host. Call it only while no site has responded in another way. */
  assertDistinctRedirects(): void {
    const majority = this.#sitesByRedirectTarget.findMajority(MIN_SITES_WITH_ONE_REDIRECT);
    if (!majority) return;
    throw new RunError(
      `${majority.siteCount} hosts redirect to ${majority.key}, and no host responds otherwise. Log in to the captive portal. ` +
        'If the redirects are really theirs, add a URL that works without a redirect.',
    );
  }

  #matchesPortal(url: URL, response: HttpResponse, receivedAt: number, verifiedAt: number): boolean {
    const { status, head, headers } = response;
    if (status === 511) return true;
    const target = getRedirectTarget(url, response);
    const isTemporary = !PERMANENT_REDIRECTS.includes(status);
    const leavesSite = target?.hostname && getSiteName(target) !== getSiteName(url);
    // A site that domains are forwarded to has HTTPS on the default port.
    if (target && leavesSite && isTemporary && (target.protocol === 'http:' || target.port !== '')) {
      this.#sitesByRedirectTarget.add(target.host, getSiteName(url));
    }
    if (url.pathname === '/robots.txt') {
      if (target) return target.pathname !== '/robots.txt';
      return isSuccessStatus(status) && /html/i.test(headers['content-type'] ?? '');
    }

    const signature = leavesSite ? `redirect ${target?.host}` : isSuccessStatus(status) && head?.title;
    if (!signature) return false;
    const site = getSiteName(url);
    const occurrence = this.#signatures.get(signature);
    if (!occurrence) this.#signatures.set(signature, { site, firstSeenAt: receivedAt, count: 1 });
    if (occurrence && occurrence.firstSeenAt < verifiedAt) return false;
    if (leavesSite && isTemporary) return true;
    if (!occurrence || verifiedAt === 0) return false;
    // A site whose pages have all had one title shows no change.
    const isRepeatedTitle = !leavesSite && ++occurrence.count >= MIN_PAGES_WITH_ONE_TITLE && this.#signatures.size > 1;
    return occurrence.site !== site || isRepeatedTitle;
  }
}

/** Counts the distinct sites for each key, up to MAX_SIGNATURES sites in all. */
class SiteCounter {
  readonly #keyBySite = new Map<string, string>();

  add(key: string, site: string): void {
    if (this.#keyBySite.size < MAX_SIGNATURES) this.#keyBySite.set(site, key);
  }

  findMajority(minSiteCount: number): { key: string; siteCount: number } | undefined {
    const counts = new Map<string, number>();
    for (const key of this.#keyBySite.values()) counts.set(key, (counts.get(key) ?? 0) + 1);
    const majority = [...counts].find(([, count]) => count >= minSiteCount && 2 * count > this.#keyBySite.size);
    return majority && { key: majority[0], siteCount: majority[1] };
  }
}
