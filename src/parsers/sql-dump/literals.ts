import { isUtf8 } from 'node:buffer';

/** How a dump writes its values: SQL literals with or without backslash escapes, or the fields of a `COPY` block. */
export type ValueSyntax = 'mysql' | 'standard' | 'copy';

/** Decoding as `x-user-defined` turns each byte above 0x7f into one of these characters, and so is lossless. */
const UNDECODED_BYTE = /[\uf780-\uf7ff]/;
const CHARACTER_BY_ESCAPE: Record<string, string> = { 0: '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a' };
const HEX_LITERAL = /^(?:0x|x'|\\x)([\da-f]*)'?$/i;

/** Returns the text of the value `literal`, which is a token or a `COPY` field. NULL is `''`. */
export function decodeLiteral(literal: string, syntax: ValueSyntax): string {
  if (literal === (syntax === 'copy' ? '\\N' : 'NULL')) return '';
  const text = syntax === 'copy' ? removeBackslashEscapes(literal) : unquote(literal, syntax);
  const hexDigits = HEX_LITERAL.exec(text)?.[1];
  if (hexDigits !== undefined) return decodeBytes(Buffer.from(hexDigits, 'hex'));
  return UNDECODED_BYTE.test(text) ? decodeBytes(Buffer.from(text, 'latin1')) : text;
}

/** Returns the name in the identifier `token`, without quotes and in lower case. */
export function decodeIdentifier(token: string): string {
  return token.replace(/^[`"]|[`"]$/g, '').toLowerCase();
}

function unquote(literal: string, syntax: ValueSyntax): string {
  const isEscapeString = /^e'/i.test(literal);
  const quote = literal[Number(isEscapeString)];
  if (quote !== "'" && quote !== '"') return literal;
  const text = literal.slice(Number(isEscapeString) + 1, -1);
  if (syntax !== 'mysql' && !isEscapeString) return text.replaceAll(quote + quote, quote);
  return removeBackslashEscapes(text.includes(quote + quote) ? rewriteDoubledQuotes(text, quote) : text);
}

/** Removes one of each pair of quotes that is not preceded by an escaping backslash. */
function rewriteDoubledQuotes(text: string, quote: string): string {
  return text.replace(/\\.|''|""/gs, (match) => (match === quote + quote ? quote : match));
}

function removeBackslashEscapes(text: string): string {
  let result = '';
  let start = 0;
  for (let index = text.indexOf('\\'); index >= 0; index = text.indexOf('\\', start)) {
    const character = text.charAt(index + 1);
    result += text.slice(start, index) + (CHARACTER_BY_ESCAPE[character] ?? character);
    start = index + 2;
  }
  return result + text.slice(start);
}

/** One dump may hold columns in several character sets, so each value is decoded separately. */
function decodeBytes(bytes: Buffer): string {
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}
