import { isUtf8 } from 'node:buffer';
import { percentDecode } from '../util/url.js';

/** The payload of a base64 `data:` URL, or a whole string or attribute value that may be base64. */
const BASE64 = /(?<=;base64,)[\w+/\\%-]{8,}|(?<=^|["'`])[\w+/\\-]{8,}(?=={0,2}(?:$|\\?["'`]))/gim;
const PERCENT_ENCODED_DATA_URL = /\bdata:(?:text|application|image\/svg)[\w/+.;=-]{0,80},([^\s"<>]+)/gi;
const CHARACTER_CODES = /\bfromC(?:harCode|odePoint)\(([\da-fx,\s]+)\)/gi;
/** The arguments that Dean Edwards' packer writes: payload, radix, word count and words. */
const PACKER_ARGUMENTS = /',\s*(\d+),\s*\d+,\s*'([^']*)'\.split\('\|'\)/g;
const PACKER_PAYLOAD_START = "}('";
const PACKER_DIGITS = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const CONTROL_CHARACTER = /[^\t\n\r -\uffff]/;
/** A multiple of 4. Images and fonts show a control character within this many base64 characters. */
const BASE64_SAMPLE_LENGTH = 64;

/** Returns the code in a `javascript:` or `data:` URL as `findPathReferences` needs it; undefined for any other URL. */
export function getInlineCode(url: string): string | undefined {
  if (!/^\s*(?:javascript|data):/i.test(url)) return undefined;
  const code = percentDecode(url);
  // Browsers ignore whitespace in base64.
  return /^\s*data:[^,]*;\s*base64\s*,/i.test(code) ? code.replace(/\s+/g, '') : code;
}

/** Decodes the texts that `code` contains as base64, a `data:` URL, character codes or a packed script. */
export function decodeEmbeddedTexts(code: string): string[] {
  const texts = unpackScripts(code);
  for (const [encoded] of code.matchAll(BASE64)) {
    const text = decodeBase64Text(encoded);
    if (text !== undefined && /[./]/.test(text)) texts.push(text);
  }
  for (const [, payload = ''] of code.matchAll(PERCENT_ENCODED_DATA_URL)) {
    if (payload.includes('%')) texts.push(percentDecode(payload));
  }
  for (const [, codes = ''] of code.matchAll(CHARACTER_CODES)) {
    texts.push(Array.from(codes.split(','), (unit) => String.fromCharCode(Number(unit))).join(''));
  }
  return texts;
}

/** Returns undefined for binary data, and so for nearly every ordinary word. */
function decodeBase64Text(encoded: string): string | undefined {
  const base64 = percentDecode(encoded).replace(/\\[nr]?/g, '');
  const sample = Buffer.from(base64.slice(0, BASE64_SAMPLE_LENGTH), 'base64').toString('latin1');
  if (CONTROL_CHARACTER.test(sample)) return undefined;
  const bytes = Buffer.from(base64, 'base64');
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

/** The packer replaces every word of a script with its index in a word list, which splits file names. */
function unpackScripts(code: string): string[] {
  const scripts: string[] = [];
  let previousEnd = 0;
  for (const { 0: match, 1: radixText, 2: wordList = '', index } of code.matchAll(PACKER_ARGUMENTS)) {
    const preceding = code.slice(previousEnd, index);
    const payload = preceding.slice(preceding.lastIndexOf(PACKER_PAYLOAD_START) + 1);
    const words = wordList.split('|');
    const parseIndex = (token: string) =>
      [...token].reduce((value, digit) => value * Number(radixText) + PACKER_DIGITS.indexOf(digit), 0);
    // Words are limited in length, so that a short payload cannot expand without bound.
    scripts.push(payload.replace(/\b[\da-z]{1,4}\b/gi, (token) => words[parseIndex(token)]?.slice(0, 64) || token));
    previousEnd = index + match.length;
  }
  return scripts;
}
