import { AttributeAction, isTraversal, parse, type Selector, SelectorType } from 'css-what';
import type { Element } from 'domhandler';
import type { NeededElements } from './dom.js';

/** These depend only on an element and its ancestors. */
const CONTEXT_FREE_TYPES = new Set<SelectorType>([
  SelectorType.Tag,
  SelectorType.Universal,
  SelectorType.Attribute,
  SelectorType.Child,
  SelectorType.Descendant,
]);
/** The parser can create these without a start or end tag of their name. */
const IMPLIED_ELEMENTS = new Set(['html', 'head', 'body', 'tbody', 'tr', 'colgroup', 'img']);
/** These tags change or remove elements that precede them. */
const ROOT_TAG = /<(?:html|body|frameset)/;
/** Each other way to write an ASCII letter or digit, or a character whose lower case has one. */
const ALTERNATIVE_SPELLING =
  /&#0*(?:4[89]|[5-9]\d|1[0-2]\d|304|8490)(?!\d)|&#x0*(?:[3-7][\da-f]|130|212a)(?![\da-f])|&fjlig|&idot|[\u0130\u212a]/;

/**
 * Describes at least every element of the page `text` that one of `selectors` can match. Returns undefined if a selector
 * depends on other parts of the tree, as sibling combinators and pseudo-classes do.
 */
export function findCandidates(selectors: string[], text: string): NeededElements | undefined {
  const alternatives = selectors.flatMap((selector) => parse(selector));
  if (!alternatives.flat().every(({ type }) => CONTEXT_FREE_TYPES.has(type))) return undefined;
  const lastCompounds = alternatives.map((tokens) => tokens.slice(tokens.findLastIndex(isTraversal) + 1));
  return {
    isNeeded: (element) => lastCompounds.some((tokens) => tokens.every((token) => mayMatch(token, element))),
    lastTagOffset: findLastTagOffset(lastCompounds, text),
  };
}

function mayMatch(token: Selector, { name, attribs }: Element): boolean {
  if (token.type === SelectorType.Tag) return token.name.toLowerCase() === name.toLowerCase();
  if (token.type !== SelectorType.Attribute || token.action === AttributeAction.Not) return true;
  const attributeName = token.name.toLowerCase();
  const value = Object.hasOwn(attribs, attributeName) ? attribs[attributeName] : undefined;
  return value?.toLowerCase().includes(token.value.toLowerCase()) ?? false;
}

/** Returns an offset in `text` after which no tag starts that can create or change a match of one of `compounds`. */
function findLastTagOffset(compounds: Selector[][], text: string): number {
  const findTokenOffset = (token: Selector) => {
    const pattern = getSourcePattern(token);
    return pattern ? findLastMatchOffset(pattern, text) : text.length;
  };
  const offsets = compounds.map((tokens) => Math.min(text.length, ...tokens.map(findTokenOffset)));
  return Math.max(findLastMatchOffset(ROOT_TAG.source, text), ...offsets);
}

/** Returns a pattern that occurs in the tag of each element that `token` matches, or undefined if there is none. */
function getSourcePattern(token: Selector): string | undefined {
  if (token.type === SelectorType.Tag) {
    const isWritten = /^[a-z\d-]+$/i.test(token.name) && !IMPLIED_ELEMENTS.has(token.name.toLowerCase());
    return isWritten ? `</?${token.name}` : undefined;
  }
  if (token.type !== SelectorType.Attribute || token.action === AttributeAction.Not) return undefined;
  const [longestWord] = token.value.split(/[^a-z\d]+/i).sort((left, right) => right.length - left.length);
  return longestWord ? `${longestWord}|${ALTERNATIVE_SPELLING.source}` : undefined;
}

function findLastMatchOffset(pattern: string, text: string): number {
  const expression = new RegExp(pattern, 'gi');
  let offset = 0;
  while (expression.test(text)) offset = expression.lastIndex - 1;
  return offset;
}
