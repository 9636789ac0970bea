import { readUrlsWithScheme } from '../../storage/audit-targets.js';
import { percentDecode } from '../../util/url.js';
import type { LinkRule } from '../audit-rule.js';
import { findLinkIssues } from '../link-issues.js';

/** An address with a dot in its domain. Internationalized and quoted local parts are accepted. */
const EMAIL_ADDRESS =
  /^(?:[^\s@<>()[\]\\:"/][^\s@<>()[\]\\:"]*|"[^"]*")@(?:[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+|\[[^\]]+\])$/u;
/** RFC 3966 allows `-.()` as separators. Dialers also accept spaces and slashes. */
const PHONE_SEPARATOR = /[\s\p{Pd}\p{Cf}.()/]/gu;
/** Digits, then optionally pauses or an extension. */
const PHONE_NUMBER = /^\+?[\d*#]{3,}(?:(?:[,pwx]+|ext)[\d*#]*){0,8}$/i;

export const invalidMailto: LinkRule = {
  code: 'invalid_mailto',
  severity: 'error',
  description: 'A `mailto:` link has a malformed address, or has neither an address nor a query.',
  why: 'Visitors who click the link cannot send their message.',
  fix: 'Write the link as mailto:name@example.com.',
  subject: 'links',
  createLinkCheck: createSchemeCheck('mailto', isValidMailtoUrl, 'email address'),
};

export const invalidTel: LinkRule = {
  code: 'invalid_tel',
  severity: 'error',
  description: 'A `tel:` link has something other than a number of three or more digits, separators and an extension.',
  why: 'Visitors who tap the link cannot place the call.',
  fix: 'Write the link in digits with the country code, as in tel:+1-202-555-0123.',
  subject: 'links',
  createLinkCheck: createSchemeCheck('tel', isValidTelUrl, 'phone number'),
};

/** Returns true if a mail client can use `url`. A share link has only a query, and leaves the recipient to the visitor. */
export function isValidMailtoUrl(url: string): boolean {
  const [recipients = '', query] = url.slice('mailto:'.length).split('?', 2);
  const addresses = percentDecode(recipients)
    .split(/[,;]/)
    .map((recipient) => (/<([^<>]*)>\s*$/.exec(recipient)?.[1] ?? recipient).trim())
    .filter(Boolean);
  return addresses.length > 0 ? addresses.every((address) => EMAIL_ADDRESS.test(address)) : Boolean(query);
}

/** Returns true if a phone can dial `url`. Parameters such as `;ext=12` are not checked. */
export function isValidTelUrl(url: string): boolean {
  const [number = ''] = percentDecode(url.slice('tel:'.length)).split(';', 1);
  return PHONE_NUMBER.test(number.replace(PHONE_SEPARATOR, ''));
}

function createSchemeCheck(
  scheme: string,
  isValidUrl: (url: string) => boolean,
  valueName: string,
): LinkRule['createLinkCheck'] {
  return ({ db }) => {
    const invalidUrlsById = new Map<number, string>();
    for (const [urlId, url] of readUrlsWithScheme(db, scheme)) if (!isValidUrl(url)) invalidUrlsById.set(urlId, url);
    return (source) => findLinkIssues(source, invalidUrlsById, (url) => `The link ${url} has no valid ${valueName}.`);
  };
}
