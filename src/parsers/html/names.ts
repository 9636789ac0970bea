// biome-ignore format: table layout
const NAMES = [
  // Elements
  'a', 'amp-img', 'area', 'audio', 'base', 'body', 'br', 'button', 'div', 'embed', 'foreignobject', 'form',
  'frame', 'h1', 'head', 'html', 'iframe', 'image', 'img', 'input', 'li', 'link', 'meta', 'noembed', 'noframes',
  'noscript', 'object', 'p', 'script', 'source', 'svg', 'table', 'td', 'template', 'textarea', 'th', 'title', 'tr', 'track',
  'video', 'xmp', 'tbody', 'tfoot', 'thead',
  // Elements that locate the main content
  'article', 'aside', 'canvas', 'dialog', 'footer', 'header', 'main', 'nav', 'section', 'select', 'ul',
  // Attributes
  'action', 'alt', 'as', 'aria-hidden', 'aria-label', 'aria-labelledby', 'background', 'class', 'codebase', 'content', 'data',
  'data-method', 'data-turbo-method', 'formaction', 'formmethod', 'href', 'http-equiv', 'id', 'imagesrcset', 'method',
  'name', 'ng-app', 'poster', 'property', 'rel', 'role', 'src', 'srcdoc', 'srcset', 'style', 'type', 'xlink:href',
  // Attributes of alternate language versions
  'hreflang',
  // Attributes of form controls
  'value',
  // Attributes of feeds
  'ispermalink', 'url', 'xml:base',
  // Presentation attributes of SVG
  'clip-path', 'cursor', 'fill', 'filter', 'marker-end', 'marker-mid', 'marker-start', 'mask', 'stroke',
  // Attributes of lazy loaders
  'data-background', 'data-background-image', 'data-bg', 'data-lazy', 'data-lazy-src', 'data-lazy-srcset',
  'data-original', 'data-poster', 'data-src', 'data-srcset',
] as const;

/** The lowercase name of a known element or attribute, or an empty string for any other. */
export type Name = (typeof NAMES)[number] | '';

/** A pattern for the ids and first class names that conventionally mark navigation and other repeated blocks. */
export const BOILERPLATE_CLASS =
  'nav(?:bar|igation|header|footer)?|sidebar|breadcrumbs?|footer|site-(?:header|footer)|comment-respond';

const PLAIN_ELEMENT =
  'div|code|span|li|p|t[dhr]|d[dlt]|[ou]l|w?br|[bi]|em|strong|h[2-6]|pre|table|tbody|section|var|su[bp]';
const PLAIN_ATTRIBUTE =
  `class(?!="(?:${BOILERPLATE_CLASS})[ "])|rel(?!="[^"]*[nN][oO][fF])|` +
  'title|target|lang|dir|aria-[a-z]+|v?align|(?:col|row)span|scope|width|height|tabindex|accesskey';
const PLAIN_ATTRIBUTES = `(?: (?:${PLAIN_ATTRIBUTE})="[^"]*"){0,8}`;
/** Unlike `div` or `br`, these insert no space into link text. */
const INLINE_ELEMENT = 'code|span|[bi]|em|strong';
const PLAIN_LINK =
  `<a${PLAIN_ATTRIBUTES} href="([^"&]*)"${PLAIN_ATTRIBUTES}>(?:<(?:${INLINE_ELEMENT})${PLAIN_ATTRIBUTES}>){0,3}` +
  `([^\\s<&][^<&]*)(?:</(?:${INLINE_ELEMENT})>){0,3}</a>`;

/**
 * Matches text and the most common tags that affect no link, anchor or metadata, optionally followed by a simple link,
 * whose URL and text it captures. That covers most of a page, several times faster than the tokenizer. The repetitions
 * are bounded because each uses space on the backtracking stack.
 */
export const PLAIN_MARKUP = new RegExp(
  `[^<]*(?:</?(?:${PLAIN_ELEMENT})${PLAIN_ATTRIBUTES}>[^<]*){0,1000}(?:${PLAIN_LINK})?`,
  'y',
);

const LOWER_CASE_BIT = 0x20;
const TABLE_SIZE = 4096;

/** A hash table with linear probing. */
const nameTable = Array.from({ length: TABLE_SIZE }, (): Name => '');
for (const name of NAMES) {
  let slot = hashRange(name, 0, name.length);
  while (nameTable[slot]) slot = (slot + 1) % TABLE_SIZE;
  nameTable[slot] = name;
}

/** Returns the name between `start` and `end`. A site has tens of millions of names, so no substring is allocated. */
export function lookUpName(text: string, start: number, end: number): Name {
  for (let slot = hashRange(text, start, end); ; slot = (slot + 1) % TABLE_SIZE) {
    const name = nameTable[slot] ?? '';
    if (name === '' || (name.length === end - start && matchesName(text, start, name))) return name;
  }
}

function hashRange(text: string, start: number, end: number): number {
  const first = text.charCodeAt(start) | LOWER_CASE_BIT;
  const last = text.charCodeAt(end - 1) | LOWER_CASE_BIT;
  return (first * 521 + last * 17 + end - start) & (TABLE_SIZE - 1);
}

function matchesName(text: string, start: number, name: string): boolean {
  for (let index = 0; index < name.length; index++) {
    if ((text.charCodeAt(start + index) | LOWER_CASE_BIT) !== name.charCodeAt(index)) return false;
  }
  return true;
}
