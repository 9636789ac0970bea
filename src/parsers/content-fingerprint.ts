import { createHash } from 'node:crypto';
import { type ContentFingerprint, encodeSketch, SKETCH_SIZE } from '../model/content-fingerprint.js';
import { decodePage } from './encoding.js';
import { extractMainText } from './html/main-text.js';

const HASH_LENGTH = 32;
const WORDS_PER_SHINGLE = 3;
/** Bounds the time spent on one page. A book has fewer. */
const MAX_TEXT_LENGTH = 2_000_000;

/** A script that is written without spaces has one token for each character. */
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}]+/gu;
/** The words of an English date or relative time, which remain when its digits are gone. */
const TIME_WORD =
  /^(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun|to|yester)(?:day)?|(?:second|minute|hour|day|week|month|year)s?|[ap]m|utc|gmt|[ecmp][sd]t|ces?t|bst)$/;
/** ISO 8601 times, and the dates and identifier that a PDF gets each time it is generated. */
const FILE_TIMESTAMP =
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?|\(D:\d{14}|\/ID ?\[ ?<\w{1,64}>\s?<\w{1,64}>/g;

/** Fingerprints the main text of an HTML page, without its numbers, dates and random tokens. */
export function fingerprintPage(bytes: Buffer, contentType: string): ContentFingerprint {
  const text = extractMainText(decodePage(bytes, contentType))
    .slice(0, MAX_TEXT_LENGTH)
    // A timestamp, counter or nonce has a digit, and may have letters and punctuation around it.
    .replace(/[!-~]+/g, (token) => (/\d/.test(token) ? ' ' : token))
    .toLowerCase();
  const words = (text.match(WORD) ?? []).filter((word) => !TIME_WORD.test(word));
  return { contentHash: computeHash(words.join(' ')), contentSketch: computeSketch(words) };
}

/**
 * Fingerprints any other body.
 *
 * @param totalLength The Content-Length if `bytes` is only a prefix of the file, or else an empty string.
 */
export function fingerprintFile(bytes: Buffer, totalLength: string): ContentFingerprint {
  return { contentHash: computeHash(bytes.toString('latin1').replace(FILE_TIMESTAMP, '') + totalLength) };
}

function computeHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, HASH_LENGTH);
}

function computeSketch(words: readonly string[]): string {
  const hashes = Uint32Array.from(words, (_, index) =>
    hashShingle(words.slice(index, index + WORDS_PER_SHINGLE).join(' ')),
  );
  const smallestHashes = new Set<number>();
  for (const hash of hashes.sort()) if (smallestHashes.add(hash).size === SKETCH_SIZE) break;
  return encodeSketch([...smallestHashes]);
}

/** 32-bit FNV-1a. Sketches are stored, so it must not change. */
function hashShingle(shingle: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < shingle.length; index++) hash = Math.imul(hash ^ shingle.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}
