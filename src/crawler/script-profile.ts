import { readsPageUrl } from '../renderer/script-analysis.js';

/** What decides how the scripts of a page behave, as far as its HTML shows. */
export interface ScriptProfile {
  /** Equal for pages that run the same code on the same inline data. */
  scriptKey: string;
  /** The tag names, attribute names and attribute values by which a selector can find an element, in lower case. */
  names: Set<string>;
  /** The length of the HTML. */
  size: number;
}

const TAG = /<([a-z][^\s/<>]*)([^<>]*)>/gi;
const ATTRIBUTE = /([^\s"'/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?/g;
/** The words of their values would make a page seem to have any name. */
const FREE_TEXT_ATTRIBUTE = /^(?:href|src|srcset|alt|title|content|style|d|aria-label)$/;
const NAME = /[\w-]+/g;
/** A generator writes the path to the site's root, which depends only on the page's depth. */
const RELATIVE_ROOT = /(?:\.\.?\/)+/g;

/** Reads the profile of the page at `url`. An error in it only changes which of the sampled pages a browser runs. */
export function readScriptProfile(html: string, url: string): ScriptProfile {
  const scripts: string[] = [];
  const names = new Set<string>();
  const tagPattern = new RegExp(TAG);
  const scriptEndPattern = /<\/script|$/gi;
  for (let tag = tagPattern.exec(html); tag; tag = tagPattern.exec(html)) {
    const [, rawTagName = '', attributes = ''] = tag;
    const tagName = rawTagName.toLowerCase();
    names.add(tagName);
    for (const [, rawName = '', doubleQuoted, singleQuoted, unquoted] of attributes.matchAll(ATTRIBUTE)) {
      const name = rawName.toLowerCase();
      const value = doubleQuoted ?? singleQuoted ?? unquoted ?? '';
      names.add(name);
      if (tagName === 'script' && name === 'src') scripts.push(URL.parse(value, url)?.href ?? value);
      else if (name === 'onload' || (tagName === 'script' && name !== 'nonce')) scripts.push(normalizeCode(value, url));
      if (!FREE_TEXT_ATTRIBUTE.test(name)) for (const word of splitNames(value)) names.add(word);
    }
    if (tagName !== 'script') continue;
    scriptEndPattern.lastIndex = tagPattern.lastIndex;
    const endIndex = scriptEndPattern.exec(html)?.index ?? html.length;
    if (!attributes.includes('ld+json')) scripts.push(normalizeCode(html.slice(tagPattern.lastIndex, endIndex), url));
    tagPattern.lastIndex = endIndex;
  }
  return { scriptKey: JSON.stringify(scripts), names, size: html.length };
}

/**
 * Returns true if the scripts that ran in the `rendered` pages would find no new kind of element in `page`.
 *
 * @param selectors What those scripts searched for.
 */
export function isRepresented(page: ScriptProfile, rendered: readonly ScriptProfile[], selectors: string): boolean {
  // A script reads the data attributes of an element without naming them in a selector.
  const dataAttributes = [...page.names].filter((name) => name.startsWith('data-'));
  return [...splitNames(selectors), ...dataAttributes].every(
    (name) => !page.names.has(name) || rendered.some(({ names }) => names.has(name)),
  );
}

function splitNames(text: string): string[] {
  return text.toLowerCase().match(NAME) ?? [];
}

/** A generator may also repeat a line for each widget of the page. */
function normalizeCode(code: string, url: string): string {
  return readsPageUrl(code) ? url + code : [...new Set(code.replace(RELATIVE_ROOT, '').split('\n'))].join('\n');
}
