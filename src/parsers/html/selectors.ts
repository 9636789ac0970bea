import { type CheerioAPI, load } from 'cheerio';
import { type Element, isTag, type ParentNode } from 'domhandler';
import createNthCheck from 'nth-check';
import type { ExtractRule } from '../../model/page.js';
import { maskUrlPasswords } from '../../util/redaction.js';
import { decodePage } from '../encoding.js';
import { copyString, normalizeTextInPlace } from '../text.js';
import { parseDocument } from './dom.js';
import { findCandidates } from './selector-candidates.js';

type PseudoClass = (element: Element, formula?: string | null) => boolean;

/** A spreadsheet cell holds 32,767 characters. */
const MAX_VALUE_LENGTH = 32_000;
const MAX_MATCHES = 1000;

/** Among fewer siblings, counting again costs less than caching. */
const MIN_CACHED_SIBLINGS = 32;

/** Returns the value of each of `rules` for a page, by rule name. Multiple matches are joined by ` | `. */
export function extractValues(bytes: Buffer, contentType: string, rules: ExtractRule[]): Record<string, string> {
  const text = decodePage(bytes, contentType);
  const selectors = rules.map(({ selector }) => selector);
  const document = parseDocument(text, findCandidates(selectors, text));
  const $ = load(document, { pseudos: createNthPseudoClasses() });
  const values = Object.fromEntries(rules.map((rule) => [rule.name, extractValue($, rule)]));
  // `load` defines a class that refers to the document. Only a major collection frees a class, so each tree would first
  // be copied into the old generation.
  document.children = [];
  return values;
}

/** Parses a page as a browser without scripting does, so that the content of `noscript` can be selected. */
export function loadPage(bytes: Buffer, contentType: string): CheerioAPI {
  return load(parseDocument(decodePage(bytes, contentType)), { scriptingEnabled: false });
}

/** Returns the error message for an invalid `selector`, or undefined if it is valid. */
export function getSelectorError(selector: string): string | undefined {
  if (selector.trim() === '') return 'The selector is empty.';
  try {
    load('').root().find(selector);
    return undefined;
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
}

function extractValue($: CheerioAPI, { selector, attribute }: ExtractRule): string {
  let joined = '';
  for (const element of $.root().find(selector).slice(0, MAX_MATCHES)) {
    const text = (attribute ? $(element).attr(attribute) : $(element).text()) ?? '';
    const value = normalizeTextInPlace(maskUrlPasswords(text), MAX_VALUE_LENGTH);
    if (value) joined += joined ? ` | ${value}` : value;
    if (joined.length >= MAX_VALUE_LENGTH) break;
  }
  return copyString(normalizeTextInPlace(joined, MAX_VALUE_LENGTH));
}

/**
 * Returns the `:nth-*` pseudo-classes for a tree that no longer changes. cheerio's own count the siblings anew for each
 * element, which takes quadratic time in a long table.
 */
function createNthPseudoClasses(): Record<string, PseudoClass> {
  return {
    'nth-child': createNthPseudoClass({ isFromEnd: false, isByType: false }),
    'nth-last-child': createNthPseudoClass({ isFromEnd: true, isByType: false }),
    'nth-of-type': createNthPseudoClass({ isFromEnd: false, isByType: true }),
    'nth-last-of-type': createNthPseudoClass({ isFromEnd: true, isByType: true }),
  };
}

function createNthPseudoClass({ isFromEnd, isByType }: { isFromEnd: boolean; isByType: boolean }): PseudoClass {
  const checksByFormula = new Map<string, (index: number) => boolean>();
  const indexesByParent = new WeakMap<ParentNode, Map<Element, number>>();

  function indexChildren(parent: ParentNode): Map<Element, number> {
    const elements = parent.children.filter(isTag);
    const countsByType = new Map<string, number>();
    const indexes = new Map<Element, number>();
    for (const element of isFromEnd ? elements.reverse() : elements) {
      const type = isByType ? element.name : '';
      const index = countsByType.get(type) ?? 0;
      indexes.set(element, index);
      countsByType.set(type, index + 1);
    }
    if (parent.children.length >= MIN_CACHED_SIBLINGS) indexesByParent.set(parent, indexes);
    return indexes;
  }

  return (element, formula) => {
    const { parent } = element;
    if (!parent || !formula) return false;
    const check = checksByFormula.get(formula) ?? createNthCheck(formula);
    checksByFormula.set(formula, check);
    return check((indexesByParent.get(parent) ?? indexChildren(parent)).get(element) ?? 0);
  };
}
