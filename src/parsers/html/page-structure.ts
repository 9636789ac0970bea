import type { PageHead, PageStructure } from '../../model/page.js';
import { isXmlType } from '../media-type.js';
import { hasInterstitialTitle, matchesLoginTitle } from '../page-signatures.js';
import { normalizeText } from '../text.js';
import { MarkupScanner } from './markup-scanner.js';
import { MAX_NOTICE_LENGTH, StructureCollector } from './structure-collector.js';

interface StructureSource {
  url: string;
  contentType: string;
  /** True if `parsePage` found a link that `isContentLink` accepts. Such a page is neither empty nor a script shell. */
  hasContentLink?: boolean | undefined;
}

const FIRST_WINDOW_BYTES = 4096;
const SNIFFED_BYTES = 512;
const MAX_LOADING_TEXT_LENGTH = 80;
const MAX_LOGIN_TEXT_LENGTH = 300;
const MAX_LOGIN_ITEM_COUNT = 12;
const MAX_LOGIN_TEXT_FIELD_COUNT = 3;
const MAX_SHORT_TEXT_LENGTH = 1000;
const MAX_LABEL_LENGTH = 60;
/** A larger page is searched for a password field only if its title or URL suggests one. */
const MAX_PASSWORD_SEARCH_BYTES = 128 * 1024;

/** Matches at the `w` of `type="password"`. */
const PASSWORD_TYPE = /word(?<=type\s*=\s*["']?password)/iy;
/** A query value that is a path or a URL, as an interstitial page carries to send the visitor back. */
const RETURN_PARAMETER = /=(?:\/|%2f|https?(?::|%3a))/i;
/** A script may begin with `<!--`, so a comment alone is not markup. */
const STARTS_WITH_TAG = /^\s*(?:<!--[\s\S]*?-->\s*)?<(?:[a-z]|!doctype|\?xml)/i;

/**
 * Classifies an HTML response by its elements, which works in any language. Unless `isComplete`, `bytes` is a prefix of
 * the body, and the result is undefined while the remainder could change it.
 */
export function classifyStructure(
  bytes: Buffer,
  { url, contentType, hasContentLink }: StructureSource,
  head: PageHead,
  isComplete: boolean,
): PageStructure | undefined {
  const format = sniffFormat(bytes);
  if (format.bodyFormat === 'binary') return format;
  const readsForms = !isComplete || hasInterstitialTitle(head) || RETURN_PARAMETER.test(url) || hasPasswordType(bytes);
  if (hasContentLink && !readsForms) return format;
  // An ordinary page is decided within the first window. Text is only measured, so its encoding does not matter.
  for (let windowBytes = FIRST_WINDOW_BYTES; ; windowBytes *= 8) {
    const counts = new StructureCollector(readsForms);
    new MarkupScanner(bytes.toString('utf8', 0, windowBytes), isXmlType(contentType), counts).scan();
    if (counts.isStopped) return readsForms ? { ...format, isLong: true } : format;
    if (windowBytes >= bytes.length)
      return isComplete ? { ...format, ...classifyCounts(counts, head, readsForms) } : undefined;
  }
}

/** Sets `bodyFormat` if a body that is labelled as HTML begins with something other than a tag. */
export function sniffFormat(bytes: Buffer): Pick<PageStructure, 'bodyFormat'> {
  const prefix = bytes.toString('utf8', 0, SNIFFED_BYTES);
  const start = prefix.trimStart().startsWith('<!--') ? bytes.toString('utf8', 0, FIRST_WINDOW_BYTES) : prefix;
  const isUtf16 = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] === 0xfe && bytes[1] === 0xff);
  if (isUtf16 || STARTS_WITH_TAG.test(start) || start.trim() === '') return {};
  return { bodyFormat: bytes.subarray(0, SNIFFED_BYTES).some((byte) => byte < 0x09) ? 'binary' : 'text' };
}

function hasPasswordType(bytes: Buffer): boolean {
  if (bytes.length > MAX_PASSWORD_SEARCH_BYTES) return false;
  if (!bytes.includes('word') && !bytes.includes('WORD')) return false;
  // `indexOf` finds a rare letter several times faster than a case-insensitive pattern scans the text.
  const text = bytes.toString('latin1');
  for (const letter of 'wW') {
    for (let index = text.indexOf(letter); index >= 0; index = text.indexOf(letter, index + 1)) {
      PASSWORD_TYPE.lastIndex = index;
      if (PASSWORD_TYPE.test(text)) return true;
    }
  }
  return false;
}

function classifyCounts(counts: StructureCollector, head: PageHead, readsForms: boolean): PageStructure {
  const structure: PageStructure = {};
  const { textLength, mainTextLength, hasScript, hasMountPoint, passwordFieldCount } = counts;
  if (counts.linkCount === 0 && passwordFieldCount === 0 && !head.refreshUrl) {
    const isBlank = textLength === 0 && !counts.hasEmbeddedContent;
    const isLoading = !counts.hasStaticContent && !counts.hasHeading && textLength <= MAX_LOADING_TEXT_LENGTH;
    if (isBlank && !hasScript && !counts.hasActiveMarkup && head.title === '') structure.isEmpty = true;
    if (hasScript && (isBlank || isLoading)) structure.isScriptShell = true;
    if (counts.setsCookie && counts.navigates && !hasMountPoint && textLength <= MAX_NOTICE_LENGTH) {
      structure.isCookieChallenge = true;
    } else if (counts.navigates && !counts.hasEmbeddedContent && textLength <= MAX_LOADING_TEXT_LENGTH) {
      structure.isScriptRedirect = true;
    }
  }
  if (!readsForms) return structure;
  if (mainTextLength <= MAX_SHORT_TEXT_LENGTH) structure.isShort = true;
  if (counts.hasButton && counts.mentionsConsent && counts.mainTextFieldCount === 0) structure.isConsentForm = true;
  if (passwordFieldCount === 0) return structure;
  structure.hasPasswordField = true;
  if (counts.mainPasswordFieldCount === 1) structure.hasMainPasswordField = true;
  // A registration or password change form has more fields.
  const isOnlyForm =
    counts.mainPasswordFieldCount === 1 &&
    counts.mainTextFieldCount <= MAX_LOGIN_TEXT_FIELD_COUNT &&
    counts.mainItemCount <= MAX_LOGIN_ITEM_COUNT &&
    mainTextLength <= MAX_LOGIN_TEXT_LENGTH;
  if (
    isOnlyForm ||
    matchesLoginTitle(head.title) ||
    (counts.mainPasswordFieldCount > 0 && matchesLoginTitle(head.heading))
  ) {
    structure.isLoginForm = true;
    structure.submitLabel = normalizeText(counts.submitLabel, MAX_LABEL_LENGTH);
  }
  return structure;
}
