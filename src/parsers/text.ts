import { maskPasswords, maskUrlPasswords } from '../util/redaction.js';

export const MAX_TITLE_LENGTH = 500;
export const MAX_DESCRIPTION_LENGTH = 1000;
export const MAX_LINK_TEXT_LENGTH = 200;
/** The limit on collected text. It exceeds the limits above to allow for indentation, which `normalizeText` removes. */
export const MAX_COLLECTED_LENGTH = 8192;

/** Matches a character that may be whitespace or a control character, or a leading, trailing or repeated space. */
const NEEDS_NORMALIZATION = /[^ -~\u00a1-\u167f\u2010-\u2027\u3001-\ufefe]|^ | (?: |$)/;

/**
 * Printable ASCII words with single spaces, and without `@`, `%`, `\` or `&`. Such text has no password, which is
 * always followed by an at sign, literal or escaped.
 */
const CLEAN_TEXT = /^[!-$'-?A-[\]-~]+(?: [!-$'-?A-[\]-~]+)*$/;

/** V8 copies a shorter slice. A longer one is a view that retains its source. */
const MIN_SLICED_STRING_LENGTH = 13;

/** Returns `text` on one line, without control characters or passwords, and truncated to `maxLength`. */
export function normalizeText(text: string, maxLength: number): string {
  return copyString(cleanText(text, maxLength));
}

/** Like `normalizeText`, but without the copy. It runs for every link, so clean text costs only one pattern test. */
export function cleanText(text: string, maxLength: number): string {
  if (text.length <= maxLength && CLEAN_TEXT.test(text)) return text;
  return normalizeTextInPlace(maskText(text), maxLength);
}

/** Masks the password of every URL in `text`, whether it is escaped or malformed. */
export function maskText(text: string): string {
  return maskPasswords(maskUrlPasswords(text));
}

/** Like `normalizeText`, but it neither copies nor masks `text`. */
export function normalizeTextInPlace(text: string, maxLength: number): string {
  const line = NEEDS_NORMALIZATION.test(text) ? text.replace(/[\s\p{Cc}]+/gu, ' ').trim() : text;
  return line.length > maxLength ? line.slice(0, maxLength).toWellFormed().trimEnd() : line;
}

/** Copies a slice, so that it does not retain the document that it was taken from. */
export function copyString(text: string): string {
  return text.length < MIN_SLICED_STRING_LENGTH ? text : ` ${text}`.slice(1);
}
