import { decodeHTMLStrict } from 'entities/decode';
import { maskUrlPasswords } from '../util/redaction.js';
import { percentDecode } from '../util/url.js';
import { decodeEmbeddedTexts } from './embedded-text.js';
import { copyString } from './text.js';

/** A longer word is encoded data, not a file name. */
const MAX_WORD_LENGTH = 1024;
const MAX_NAME_LENGTH = 255;
const MAX_WORDS_IN_NAME = 12;
/** Encoded text within encoded text is decoded to this depth. */
const MAX_DECODING_DEPTH = 4;

/** The text between quotes, tags and line breaks. Quotes are not paired, since one stray quote would hide the rest. */
const PHRASE = /[^"`<>\r\n]+/g;
const WORD = /[^\s'(),;=|&?#:[\]{}$^!+\\]+/g;
const EXTENSION = /[^/]\.(?:[a-z]\w{0,11}|7z|3g[p2]|3ds)$/i;
/** Base64 payloads, closing tags and URL userinfo. */
const IGNORED_TEXT = /;base64,[\w+/=\\]+|<\\?\/\w+>|(?<=:\/\/)[^\s/"'<>]{1,256}@/g;

/** Interpolated values: `" + n + "`, `' . $n . '`, `${n}`, `{{ n }}`, `{n}`, `<?= $n ?>`, `$n`, `$1`, `%s`. */
const INTERPOLATION =
  /["']\s{0,9}(?:\+[^"'\n;]{1,80}\+|\.\s{0,9}\$[^"'\n;]{1,80}\.)\s{0,9}["']|\+\s{0,9}["']|["']\s{0,9}(?:\+|\.\s{0,9}(?=\$))|[$#]\{[^{}\n]{1,80}\}|\{\{[^{}\n]{1,80}\}\}|\{[$\w]{0,40}\}|<[?%][^<>\n]{1,80}>|\$[A-Z]\w+(?:%0\dd)?\$|\$\w+|%0?\d?[sd](?![\da-f])/g;
const CODE_ESCAPE = /\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|([nrt])|(\W))/g;

/** A string or attribute value that is a single word or extension. Group 2 is the colon after an object key. */
const SINGLE_WORD = /(?<=^|["'`])(\.?[\p{L}\p{N}_-]{1,40})(?=$|["'`?](:)?)/gmu;
/** A suffix that code inserts into a name, as in `src.replace('.gif', '_on.gif')`. */
const SUFFIX = /(?<=["'`]|\$\d)[-_][a-z\d]{1,20}(?=[.$])/gi;
const POSSIBLE_SECRET = /(?=[a-z]{0,15}\d)[a-z\d]{16}/i;
/** A text with more keys is a search index, which would match any file name. */
const MAX_KEYS = 1000;

/**
 * Returns the file names and paths in code, data or configuration, without query or fragment and with `/` as separator.
 * It prefers false positives, because a file that is missed may be deleted as an orphan.
 *
 * A path may be relative to anything, start with `//host`, or lack its extension. One that ends in `/` is a directory.
 * In a computed name, `*` replaces the interpolated part, as in `img/slide*.jpg`, `img/*`, `bell.*` and `*.jpg`.
 * A word with neither dot nor slash is not a path by itself, but may be the interpolated part.
 */
export function findPathReferences(text: string): string[] {
  const pathReferences = new Set<string>();
  let code = text;
  for (let depth = 0; depth <= MAX_DECODING_DEPTH && code !== ''; depth++) {
    addPathReferences(pathReferences, code);
    code = decodeEmbeddedTexts(code).join('\n');
  }
  return [...pathReferences].map(copyString);
}

function addPathReferences(pathReferences: Set<string>, text: string): void {
  const code = maskUrlPasswords(text, '').replace(IGNORED_TEXT, '\n');
  for (const { 0: rawPhrase, index } of code.matchAll(PHRASE)) {
    // Between escaped quotes, as in markup within JSON, the last backslash belongs to the quote and is not a separator.
    const phrase = code[index - 2] === '\\' ? rawPhrase.replace(/\\$/, '') : rawPhrase;
    if (!/[./\\%]/.test(phrase)) continue;
    for (const decoded of listDecodings(phrase)) addFileNames(pathReferences, decoded);
  }
  for (const [word] of code.replace(INTERPOLATION, '*').matchAll(/[\p{L}\p{N}_./@*~-]+/gu)) {
    if (word.includes('*') && isWildcardPattern(word)) pathReferences.add(word.replace(/\*+/g, '*'));
  }
  for (const fragment of findNameFragments(code)) pathReferences.add(fragment);
}

/** The escaping rules depend on the language, which is unknown, so every possible decoding of `phrase` is returned. */
function listDecodings(phrase: string): Iterable<string> {
  if (!/[\\&%+]/.test(phrase)) return [phrase];
  const unescaped = decodeHTMLStrict(phrase.replace(CODE_ESCAPE, unescapeCode));
  const asQuery = unescaped.replace(/\?[^\s']*/g, (query) => query.replaceAll('+', ' '));
  return new Set([
    phrase.replace(/\\+\/|\\+(?!\.)/g, '/'),
    unescaped,
    percentDecode(unescaped),
    percentDecode(asQuery),
  ]);
}

function unescapeCode(_: string, codeUnit?: string, byte?: string, control?: string, literal?: string): string {
  return control ? '\n' : (literal ?? String.fromCharCode(Number.parseInt(codeUnit ?? byte ?? '', 16)));
}

function addFileNames(pathReferences: Set<string>, phrase: string): void {
  /**
   * The offsets of the preceding words. A file name may contain spaces and punctuation, so any of them may start it.
   */
  let wordStarts: number[] = [];
  let previousEnd = 0;
  for (const { 0: match, index } of phrase.matchAll(WORD)) {
    const separator = phrase.slice(previousEnd, index);
    if (/[;=|?:{}\\\t\n"]/.test(separator)) wordStarts = [];
    if (/[([#]$/.test(separator)) wordStarts.push(index - 1);
    wordStarts.push(index);
    if (wordStarts.length > MAX_WORDS_IN_NAME) wordStarts = wordStarts.slice(-MAX_WORDS_IN_NAME);
    previousEnd = index + match.length;
    if (match.length > MAX_WORD_LENGTH || match.includes('*')) {
      wordStarts = [];
      continue;
    }
    // A trailing period may end a sentence, and a parenthesis after `object.method` marks a call.
    const word = match.replace(/(?<!\.)\.+$/, '');
    const end = index + word.length;
    if (phrase[previousEnd] !== '(' && EXTENSION.test(phrase.slice(Math.max(0, index - 1), end))) {
      if (!word.startsWith('.') || word.lastIndexOf('.') > 0) pathReferences.add(word);
      for (const start of wordStarts)
        if (start < index && end - start <= MAX_NAME_LENGTH) pathReferences.add(phrase.slice(start, end));
      wordStarts = [];
    } else if (word.includes('/') && /[\p{L}\p{N}]/u.test(word)) pathReferences.add(word);
  }
}

function isWildcardPattern(word: string): boolean {
  return word.length <= MAX_NAME_LENGTH && (EXTENSION.test(word) || /[\p{L}\p{N}](?:\/.*|\.)\*$/u.test(word));
}

/**
 * Returns the words, suffixes such as `_on`, and extensions such as `*.png`, from which `code` may build a file name.
 */
function findNameFragments(code: string): string[] {
  const keys = new Set<string>();
  const fragments = new Set<string>(code.match(SUFFIX));
  for (const [, word = '', colon] of code.matchAll(SINGLE_WORD)) {
    if (!POSSIBLE_SECRET.test(word)) (colon ? keys : fragments).add(word.replace(/^\./, '*.'));
  }
  return [...fragments, ...(keys.size > MAX_KEYS ? [] : keys)];
}
