import type { Destination } from '../../model/page.js';
import { decodeDocument } from '../encoding.js';
import type { PageSource, ParseResult } from '../link-extractors.js';
import type { ExtractedReferences, Reference } from '../reference.js';
import { locateReferences } from '../reference-positions.js';

const ESCAPE = /\\(?:([\da-f]{1,6})(?:\r\n|\s)?|\r\n|[\n\r\f]|(.))/gis;

/** Matches the start of a comment, string or URL, and the at-rules, properties and brackets that give it context. */
const TOKEN =
  /\/\*|["'(){};]|\\.|@(?:import|namespace|supports|(?:-moz-)?document)|(?<![\w-])(?:url\(|var\(|--[\w\u0080-\uffff-]+\s*:|(?:src|initial-value)\s*:)|image-set\(|behavior\s*:/gis;

const VARIABLE_NAME = /\s*(--[\w\u0080-\uffff-]+)/y;
/** A URL with a scheme or a leading slash does not depend on the path of its base. */
const ROOTED_URL = /^\s*(?:[a-z][a-z\d+.-]*:|\/)/i;
const STRING_START = /\s*["']/y;
const MAX_CODE_POINT = 0x10ffff;

/** Extracts the URLs of a style sheet. */
export function extractFromStyleSheet(bytes: Buffer, source: PageSource): ParseResult {
  const { text, isEncodingGuessed, alternatePathReferences } = decodeDocument(bytes, source, 'css');
  const extracted = parseCss(text, 'css');
  if (source.locatesLinks) locateReferences(extracted.references, text);
  return { ...extracted, isEncodingGuessed, alternatePathReferences };
}

/**
 * Extracts the URLs of decoded CSS: a style sheet, a `style` element or a `style` attribute.
 *
 * @param element The value of `Reference.element` in the result.
 */
export function parseCss(css: string, element: string): ExtractedReferences {
  const extracted: ExtractedReferences = { references: [], textFragments: [] };
  /** The current at-rule or property, if it changes the meaning of a URL. */
  let rule = '';
  let previousToken = '';
  let parenthesisDepth = 0;
  let imageSetDepth = -1;

  /** Relative URLs in custom properties, which resolve against the style sheet that has the `var()`. */
  const variableReferences: [name: string, reference: Reference][] = [];
  const usedVariables = new Set<string>();

  function addValue(rawValue: string, isUrl: boolean): void {
    const isVariable = rule.startsWith('--');
    // Other at-rules only compare their URLs, and `behavior` is relative to the page that uses the style sheet.
    if (!isUrl || !(isVariable || rule === '' || rule === '@import' || rule === 'src')) {
      extracted.textFragments.push(rawValue);
      if (rawValue.includes('\\')) extracted.textFragments.push(unescapeCss(rawValue));
      return;
    }
    const url = unescapeCss(rawValue);
    const reference: Reference = {
      rawUrl: url,
      element,
      text: '',
      kind: 'resource',
      destination: getDestination(rule, url),
    };
    if (isVariable && !ROOTED_URL.test(url)) {
      variableReferences.push([rule, reference]);
      extracted.textFragments.push(url);
    } else extracted.references.push(reference);
  }

  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(css); match; match = TOKEN.exec(css)) {
    const token = match[0].toLowerCase();
    const start = TOKEN.lastIndex;
    if (token === '/*') {
      const end = findIndexOrEnd(css, '*/', start);
      if (/^[#@] ?sourceMappingURL=/.test(css.slice(start, start + 20)))
        extracted.textFragments.push(css.slice(start, end));
      TOKEN.lastIndex = end + 2;
    } else if (token === '"' || token === "'") {
      const end = findValueEnd(css, start, token);
      addValue(
        css.slice(start, end),
        previousToken === 'url(' ||
          parenthesisDepth === imageSetDepth ||
          (rule === '@import' && parenthesisDepth === 0),
      );
      TOKEN.lastIndex = end + 1;
    } else if (token === 'url(' && !startsString(css, start)) {
      const end = findValueEnd(css, start, ')');
      const rawValue = css.slice(start, end).trim();
      // Browsers ignore an unquoted URL that contains whitespace, a quote or a parenthesis.
      addValue(rawValue, !/[ \t\n"'(]/.test(rawValue.replace(ESCAPE, '')));
      // The closing parenthesis is the next token.
      TOKEN.lastIndex = end;
      parenthesisDepth++;
    } else if (token.endsWith('(') && !token.startsWith('\\')) {
      parenthesisDepth++;
      if (token === 'image-set(') imageSetDepth = parenthesisDepth;
      else if (token === 'var(' && !rule.startsWith('--')) usedVariables.add(readVariableName(css, start));
    } else if (token === ')') {
      if (parenthesisDepth === imageSetDepth) imageSetDepth = -1;
      parenthesisDepth = Math.max(0, parenthesisDepth - 1);
    } else if (token === ';' || token === '{' || token === '}') {
      rule = '';
      parenthesisDepth = 0;
      imageSetDepth = -1;
    } else if (!token.startsWith('\\')) {
      // Custom property names are case-sensitive, and within parentheses a declaration is only a condition.
      if (token.startsWith('@')) rule = token;
      else if (parenthesisDepth === 0) rule = (token.startsWith('--') ? match[0] : token).slice(0, -1).trimEnd();
    }
    previousToken = token;
  }
  for (const [name, reference] of variableReferences) if (usedVariables.has(name)) extracted.references.push(reference);
  return extracted;
}

function getDestination(rule: string, url: string): Destination | undefined {
  if (rule === '@import') return 'style';
  if (rule === 'src') return 'font';
  // With a fragment, the URL may name a filter or a clip path in an HTML page.
  return url.includes('#') ? undefined : 'image';
}

function readVariableName(css: string, start: number): string {
  VARIABLE_NAME.lastIndex = start;
  return VARIABLE_NAME.exec(css)?.[1] ?? '';
}

function startsString(css: string, start: number): boolean {
  STRING_START.lastIndex = start;
  return STRING_START.test(css);
}

/** Returns the end offset of a string or an unquoted URL. A line feed ends an unterminated string. */
function findValueEnd(css: string, start: number, terminator: string): number {
  for (let index = start; index < css.length; index++) {
    const character = css[index];
    if (character === terminator || (character === '\n' && terminator !== ')')) return index;
    if (character === '\\') index += css.startsWith('\r\n', index + 1) ? 2 : 1;
  }
  return css.length;
}

function findIndexOrEnd(text: string, substring: string, start: number): number {
  const index = text.indexOf(substring, start);
  return index < 0 ? text.length : index;
}

function unescapeCss(text: string): string {
  return text.replace(ESCAPE, (_, hex?: string, character?: string) => {
    if (hex === undefined) return character ?? '';
    const code = Number.parseInt(hex, 16);
    return code > 0 && code <= MAX_CODE_POINT ? String.fromCodePoint(code) : '\ufffd';
  });
}
