import { decodeHTML } from 'entities/decode';
import { MarkupScanner, type MarkupVisitor } from './markup-scanner.js';
import { BOILERPLATE_CLASS, type Name } from './names.js';

type Range = [start: number, end: number];

/** How an element relates to the main text. A `banner` is boilerplate only outside the main content and articles. */
type ElementRole = 'main' | 'article' | 'banner' | 'boilerplate' | 'raw';

// biome-ignore format: table layout
const ROLE_BY_TAG = new Map<Name, ElementRole>([
  ['main', 'main'], ['article', 'article'], ['header', 'banner'], ['footer', 'banner'],
  ...(['nav', 'aside', 'dialog', 'svg', 'template', 'noscript', 'button', 'select'] as const)
    .map((tag) => [tag, 'boilerplate'] as const),
  ...(['script', 'style', 'title', 'textarea', 'iframe', 'noembed', 'noframes'] as const)
    .map((tag) => [tag, 'raw'] as const),
]);

const BOILERPLATE_ROLE = /^(?:navigation|banner|contentinfo|complementary|search|dialog|alertdialog)$/;
const BOILERPLATE_NAME = new RegExp(`^(?:${BOILERPLATE_CLASS})(?: |$)`);

/** A comment or a tag. It also matches one that is unterminated, so that the search never restarts. */
const MARKUP = `<(?:!--[^]*?(?:-->|$)|[a-zA-Z/!?][^>=]*(?:=\\s*(?:"[^"]*"|'[^']*')?[^>=]*){0,256}>?)`;
const MARKUP_SEQUENCE = new RegExp(`(?:${MARKUP}\\s*){1,256}`, 'g');
const SINGLE_TAG = new RegExp(MARKUP, 'y');
const IRREGULAR_WHITESPACE = /\s{2,}|[^\S ]/g;

/** With this many images or form fields, or with one player or frame, a page's purpose is not its text. */
const MIN_MEDIA_WEIGHT = 3;
// biome-ignore format: table layout
const MEDIA_WEIGHTS = new Map<Name, number>([
  ['img', 1], ['input', 1],
  ...(['video', 'audio', 'canvas', 'embed', 'object', 'iframe', 'frame'] as const)
    .map((tag) => [tag, MIN_MEDIA_WEIGHT] as const),
]);

const boundaryPatterns = new Map<Name, RegExp>();

/**
 * Returns the text of the `main` element of `html`, or else of its body, without navigation, site header and footer,
 * sidebars, dialogs and code. Character references are decoded, and words are separated by single spaces.
 */
export function extractMainText(html: string): string {
  const locator = new MainTextLocator(html);
  const ignoreEvent = () => {};
  const visitor: MarkupVisitor = {
    onOpenTag: (tag, scanner) => locator.onOpenTag(tag, scanner),
    onCloseTag: ignoreEvent,
    onText: ignoreEvent,
    isIdle: () => true,
  };
  new MarkupScanner(html, false, visitor).scan();
  return locator.getText();
}

/**
 * Records where the main content and the boilerplate of a page are. It needs only the start tags that `PLAIN_MARKUP`
 * does not match, so a scan that includes it keeps the tokenizer's fast path.
 */
export class MainTextLocator {
  private mainRange: Range | undefined;
  private articleEnd = 0;
  /** In source order, and disjoint. */
  private readonly excludedRanges: Range[] = [];
  private excludedEnd = 0;
  private mediaWeight = 0;
  /** A failed search for an end tag reads the rest of the source, so it is not repeated. */
  private readonly unclosedTags = new Set<Name>();

  constructor(private readonly source: string) {}

  /** Whether the main content is a gallery, a player, a frame or a form. */
  get hasMedia(): boolean {
    return this.mediaWeight >= MIN_MEDIA_WEIGHT;
  }

  onOpenTag(tag: Name, scanner: MarkupScanner): void {
    const start = scanner.start - 1;
    if (tag === 'a' || start < this.excludedEnd) return;
    const isInMain = start < (this.mainRange?.[1] ?? 0);
    if ((isInMain || !this.mainRange) && !(tag === 'input' && scanner.getKeyword('type') === 'hidden')) {
      this.mediaWeight += MEDIA_WEIGHTS.get(tag) ?? 0;
    }
    const role = getElementRole(tag, scanner);
    if (role === undefined || (scanner.isForeign() && this.isSelfClosing(start))) return;
    if (role === 'main') {
      if (!this.mainRange) this.openMain(tag, start);
    } else if (role === 'article') {
      if (!isInMain && start >= this.articleEnd) this.articleEnd = this.findElementEnd(tag, start) ?? 0;
    } else if (role !== 'banner' || !(isInMain || start < this.articleEnd)) {
      const end = role === 'raw' ? this.findRawTextEnd(tag, start) : this.findElementEnd(tag, start);
      if (end === undefined) return;
      this.excludedRanges.push([start, end]);
      this.excludedEnd = end;
    }
  }

  /** Returns the main text. Call it after the scan. An empty `main` is only the target of a skip link, and is ignored. */
  getText(): string {
    return (this.mainRange && this.readText(this.mainRange)) || this.readText([0, this.source.length]);
  }

  private openMain(tag: Name, start: number): void {
    // `main` does not nest, so its end tag is found without reading the content.
    const endTagStart = tag === 'main' ? this.source.lastIndexOf('</main>') : -1;
    const end = endTagStart > start ? endTagStart : this.findElementEnd(tag, start);
    this.mainRange = [start, end ?? this.source.length];
    this.mediaWeight = 0;
  }

  private readText([start, end]: Range): string {
    let text = '';
    let offset = start;
    for (const [excludedStart, excludedEnd] of [...this.excludedRanges, [end, end] as const]) {
      if (excludedEnd <= offset) continue;
      text += `${this.source.slice(offset, Math.min(excludedStart, end)).replace(MARKUP_SEQUENCE, ' ')} `;
      offset = excludedEnd;
      if (offset >= end) break;
    }
    return decodeHTML(text).replace(IRREGULAR_WHITESPACE, ' ').trim();
  }

  /** Returns the offset after the end tag that matches the start tag at `start`, or undefined if there is none. */
  private findElementEnd(tag: Name, start: number): number | undefined {
    if (this.unclosedTags.has(tag)) return undefined;
    const pattern = getBoundaryPattern(tag, false);
    pattern.lastIndex = start;
    let depth = 0;
    for (let match = pattern.exec(this.source); match; match = pattern.exec(this.source)) {
      if (match[1] === undefined) continue;
      depth += match[1] === '/' ? -1 : 1;
      if (depth === 0) return this.findTagEnd(match.index);
    }
    this.unclosedTags.add(tag);
    return undefined;
  }

  private findRawTextEnd(tag: Name, start: number): number {
    const pattern = getBoundaryPattern(tag, true);
    pattern.lastIndex = start;
    const match = pattern.exec(this.source);
    return match ? this.findTagEnd(match.index) : this.source.length;
  }

  private findTagEnd(start: number): number {
    SINGLE_TAG.lastIndex = start;
    return SINGLE_TAG.test(this.source) ? SINGLE_TAG.lastIndex : start + 1;
  }

  private isSelfClosing(start: number): boolean {
    return this.source.startsWith('/>', this.findTagEnd(start) - '/>'.length);
  }
}

function getElementRole(tag: Name, scanner: MarkupScanner): ElementRole | undefined {
  if (tag !== 'div' && tag !== 'section' && tag !== 'ul') return ROLE_BY_TAG.get(tag);
  const role = scanner.getKeyword('role');
  if (role === 'main') return 'main';
  const isBoilerplate =
    BOILERPLATE_ROLE.test(role) ||
    BOILERPLATE_NAME.test(scanner.getAttribute('class') ?? '') ||
    BOILERPLATE_NAME.test(scanner.getAttribute('id') ?? '');
  return isBoilerplate ? 'boilerplate' : undefined;
}

/**
 * Returns a pattern for the end tag of a raw text element. For any other `tag`, it matches start and end tags, with
 * the slash in group 1, and also comments and scripts, so that tags inside those are not counted.
 */
function getBoundaryPattern(tag: Name, isRawText: boolean): RegExp {
  let pattern = boundaryPatterns.get(tag);
  if (!pattern) {
    const nestedSource = `<(?:!--[^]*?(?:-->|$)|script\\b[^]*?(?:</script|$)|(/?)${tag}[\\s/>])`;
    pattern = new RegExp(isRawText ? `</${tag}[\\s/>]` : nestedSource, 'gi');
    boundaryPatterns.set(tag, pattern);
  }
  return pattern;
}
