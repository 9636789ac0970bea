/** A possible correction of a URL. It is a guess until a request has verified it. */
export interface TypoCorrection {
  url: string;
  /** Completes "The suggestion …". */
  description: string;
}

/** One scheme, spelt in any of the usual wrong ways, with any damage to the `://` that follows it. */
const SCHEME_PREFIX = /^(?:www\.)?(h[htps]{1,6}|t{1,2}ps?)(?: ?[:;]+(?![\d:;]) ?[/\\]*|[/\\]{2,})/i;
/** Sentence punctuation and closing quotes, literal or percent-encoded. */
const TRAILING_PUNCTUATION = /(?:[.,;:!?'"”’»>)\]}]|%22|%3E|%7D|%E2%80%(?:9D|99|A6)|%C2%BB|%E3%80%82)$/i;
const MAX_PUNCTUATION_MARKS = 4;
const MAX_SCHEMES = 3;

/** Corrects a misspelt or doubled scheme, and removes trailing punctuation. Returns undefined if `text` has neither. */
export function correctUrlTypos(text: string): TypoCorrection | undefined {
  const trimmedText = text.trim();
  const withScheme = correctScheme(trimmedText);
  const url = removeTrailingPunctuation(withScheme);
  if (url === trimmedText) return undefined;
  const corrections = [
    withScheme !== trimmedText && 'corrects the scheme',
    url !== withScheme && 'omits the trailing punctuation',
  ];
  return { url, description: corrections.filter(Boolean).join(' and ') };
}

/** Of several schemes, the last is the one that was pasted with the URL. */
function correctScheme(text: string): string {
  let rest = text;
  let scheme: string | undefined;
  for (let count = 0; count < MAX_SCHEMES; count++) {
    const match = SCHEME_PREFIX.exec(rest);
    if (!match) break;
    scheme = match[1];
    rest = rest.slice(match[0].length);
  }
  return scheme === undefined ? text : `${/s/i.test(scheme) ? 'https' : 'http'}://${rest}`;
}

function removeTrailingPunctuation(text: string): string {
  let url = text;
  for (let count = 0; count < MAX_PUNCTUATION_MARKS; count++) {
    const mark = TRAILING_PUNCTUATION.exec(url.slice(-'%E2%80%9D'.length))?.[0];
    // A balanced parenthesis is part of the name, as in /wiki/Mercury_(planet).
    if (!mark || (mark === ')' && url.split('(').length >= url.split(')').length)) break;
    url = url.slice(0, -mark.length);
  }
  return url;
}
