import { type ParsedUrl, parseInputUrl } from './url-parser.js';

/** A URL of a cell. `text` is the part of the cell that it was parsed from. */
export interface CellUrl {
  text: string;
  parsedUrl: ParsedUrl;
}

/** Without one of these, a cell is a single token. */
const SEPARATOR = /[\s|;,$‡ǂ]/;
/** Captures the subfield delimiter of a MARC field with a URL in subfield u. */
const MARC_URL_SUBFIELD = /([$‡ǂ|])u\s*(?:(?:https?|ftp):\/\/|www\.|doi:|10\.\d{4})/i;
/** After a `?`, a URL that follows a comma or a semicolon is a parameter, so only a bar separates there. */
const ADJACENT_URL = /\|(?=[a-z]{3,6}:\/\/|www\.|doi:|10\.\d{4,9}\/)/gi;
const LISTED_URL = /[,;](?=(?:https?|ftp):\/\/|www\.)/gi;
/** Any scheme matches, so that a misspelt one is reported instead of ignored. */
const URL_TOKEN =
  /(?<![\w@./-])(?:[a-z]{2,10}:\/\/|https?(?:\/\/|:\/)|www\.(?=\w)|(?:doi: ?)?10\.\d{4,9}\/)[^\s<>"“”«»，。、；）]+/gi;
/** A DOI may contain angle brackets, as the SICI form does. */
const SICI_DOI_TAIL = /<\d[^\s<>]*>\S+/y;
/** Text after a URL that is unlikely to be part of a path with spaces, such as `/annual report (1).pdf`. */
const REMARK = /[,;.]\s|\s[|–—(["“$-]|\s\S+\s+\S+\s+\S/;
/** A query may contain whole sentences. */
const REMARK_AFTER_QUERY = /\s[|–—([$]/;
const FILE_NAME_END = /\S\.[a-z][a-z\d]{1,4}(?:[?#]\S*)?$/i;
const TRAILING_PUNCTUATION = ".,;:!?'’*|…";
const OPENING_BRACKETS: Record<string, string> = { ')': '(', ']': '[', '}': '{' };
const PROSE_NOTE = 'The URL was taken from the text around it.';

/**
 * Returns the URLs of a cell that contains one URL, a list such as `a|b`, a MARC field or prose. If it has none, the
 * only element is the whole cell, classified as invalid or skipped.
 */
export function parseCellUrls(cell: string): CellUrl[] {
  const wholeCell = { text: cell, parsedUrl: parseInputUrl(cell) };
  if (!SEPARATOR.test(cell)) return [wholeCell];
  const text = cell.trim();
  const urls = (splitList(text) ?? findUrlTokens(text)).map(parseCellUrl);
  const [firstUrl] = urls;
  if (!firstUrl || text.startsWith('=HYPERLINK(')) return [wholeCell];
  if (urls.length > 1) return isLinkWithUrlLabel(text) ? [wholeCell] : urls;
  if (!isCheckable(firstUrl) || firstUrl.text === text || isOneUrl(wholeCell, firstUrl)) return [wholeCell];
  if (firstUrl.parsedUrl.kind === 'web') firstUrl.parsedUrl.note ??= PROSE_NOTE;
  return urls;
}

/** Returns true if `cellUrl` can be requested. */
export function isCheckable({ parsedUrl }: CellUrl): boolean {
  return parsedUrl.kind !== 'other';
}

/** Returns the text of the first URL in `cell` that can be requested. */
export function findFirstUrl(cell: string | undefined): string | undefined {
  return cell ? parseCellUrls(cell).find(isCheckable)?.text : undefined;
}

function parseCellUrl(text: string): CellUrl {
  return { text, parsedUrl: parseInputUrl(text) };
}

function isLinkWithUrlLabel(text: string): boolean {
  return /^\[[^\]]*\]\(\S+\)$/.test(text);
}

/** Returns true if `token`, the only URL found in `wholeCell`, is a fragment of one URL that fills the cell. */
function isOneUrl(wholeCell: CellUrl, token: CellUrl): boolean {
  const text = wholeCell.text.trim();
  const startsWithToken = text.startsWith(token.text);
  // A URL that was wrapped over two lines is not checked in part.
  if (!isCheckable(wholeCell)) return startsWithToken && /^\S+[\t\r\n]+\S+$/.test(text);
  if (MARC_URL_SUBFIELD.test(text)) return false;
  if (!startsWithToken || !/\s/.test(text)) return true;
  return FILE_NAME_END.test(text) || !(token.text.includes('?') ? REMARK_AFTER_QUERY : REMARK).test(text);
}

/** Splits a cell whose parts are all URLs, which may lack a scheme or have spaces: `example.com | example.org/a b`. */
function splitList(text: string): string[] | undefined {
  const parts = text
    .split(/[|\r\n\t]|[,;]\s/)
    .map((part) => part.trim())
    .filter(Boolean);
  if (parts.length < 2 || MARC_URL_SUBFIELD.test(text)) return undefined;
  // In `/map?markers=a.png|b.png`, the bar is part of the query.
  if (/^[^\s?]*\?\S*$/.test(text)) return undefined;
  // In `https://example.com/a|b.zip`, it is part of the path.
  const needsScheme = /^[a-z]+:\/\/\S*$/i.test(text);
  const isSingleUrl = (part: string) => {
    const tokens = findUrlTokens(part);
    const cellUrl = parseCellUrl(part);
    if (tokens.length > 1 || !isCheckable(cellUrl)) return false;
    if (tokens[0] !== undefined && !/\s/.test(part)) return tokens[0] === part;
    if (needsScheme) return false;
    return !/\s/.test(part) || FILE_NAME_END.test(part);
  };
  return parts.every(isSingleUrl) ? parts : undefined;
}

function findUrlTokens(text: string): string[] {
  const marcDelimiter = MARC_URL_SUBFIELD.exec(text)?.[1];
  const fields = marcDelimiter ? text.replace(new RegExp(`(?<![?&])[${marcDelimiter}][a-z\\d]`, 'g'), ' ') : text;
  const spacedText = fields
    .replace(ADJACENT_URL, ' ')
    .replaceAll('](', '] (')
    .replace(/(?<!\S)[^\s?#]+/g, (beforeQuery) => beforeQuery.replace(LISTED_URL, ' '));
  return Array.from(spacedText.matchAll(URL_TOKEN), ({ 0: token, index }) => {
    SICI_DOI_TAIL.lastIndex = index + token.length;
    const tail = token.includes('(SICI)') ? (SICI_DOI_TAIL.exec(spacedText)?.[0] ?? '') : '';
    return trimPunctuation(token + tail);
  });
}

/** Removes the sentence punctuation and the unbalanced closing brackets at the end of `token`. */
function trimPunctuation(token: string): string {
  const excessCounts = new Map<string, number>();
  for (let end = token.length; ; end--) {
    const character = token.charAt(end - 1);
    const opening = OPENING_BRACKETS[character];
    if (opening) {
      const excessCount = excessCounts.get(character) ?? token.split(character).length - token.split(opening).length;
      if (excessCount <= 0) return token.slice(0, end);
      excessCounts.set(character, excessCount - 1);
    } else if (end === 0 || !TRAILING_PUNCTUATION.includes(character)) return token.slice(0, end);
  }
}
