import { parseCss } from '../extractors/css.js';
import { parseJsonLd } from '../extractors/json-ld.js';
import type { ExtractedReferences, LinkKind, Reference } from '../reference.js';
import { copyString, MAX_LINK_TEXT_LENGTH, normalizeText } from '../text.js';
import { getAttributeRole, getDestination, parseSrcset } from './attributes.js';
import { appendText, readMetaRefresh } from './head.js';
import type { MarkupScanner } from './markup-scanner.js';
import type { Name } from './names.js';

/** The start of an expression that a client-side template engine replaces. */
const TEMPLATE_PLACEHOLDER = /\{\{|\$\{|<%|\[\[/;
const MAX_ELEMENT_LENGTH = 64;

/** Collects the references of a page, with their link text. */
export class LinkCollector implements ExtractedReferences {
  readonly references: Reference[] = [];
  readonly textFragments: string[] = [];

  /** The link whose text is being collected, and the label to use if it has no text. */
  private openLink: Reference | undefined;
  private fallbackText = '';
  /** Cached per tag, since a `srcset` may have many URLs. */
  private alt: string | undefined;
  private isTemplate = false;

  constructor(private readonly collectsTextFragments: boolean) {}

  get isIdle(): boolean {
    return this.openLink === undefined && !this.collectsTextFragments && !this.isTemplate;
  }

  onOpenTag(tag: Name, scanner: MarkupScanner): void {
    this.alt = undefined;
    if (tag === 'a') this.endLink();
    else if (this.openLink && tag !== '') this.addInnerText(this.openLink, tag, scanner);
    for (let index = 0; index < scanner.attributeCount; index++) this.readAttribute(tag, index, scanner);
    if (tag !== 'meta') return;
    const refresh = readMetaRefresh(scanner);
    if (refresh) this.addReference(refresh.rawUrl, 'navigation', tag, 'content', scanner);
  }

  onText(scanner: MarkupScanner): void {
    if (this.openLink) this.openLink.text = appendText(this.openLink.text, scanner);
  }

  endLink(): void {
    if (this.openLink && this.fallbackText && this.openLink.text.trim() === '') this.openLink.text = this.fallbackText;
    this.openLink = undefined;
  }

  /** Adds a link that the tokenizer's fast path has matched. */
  addPlainLink(rawUrl: string, text: string, offset: number | undefined): void {
    this.references.push({ rawUrl, element: 'a', text, kind: 'navigation', destination: undefined, offset });
  }

  /**
   * Fixes the base URL of the resources collected so far. A browser has loaded them before it reaches a later `base`
   * element, whereas it resolves a link only on a click.
   */
  pinResourceBase(base: string): void {
    for (const reference of this.references) if (reference.kind === 'resource') reference.base = base;
  }

  addCss(css: string, element: string): void {
    const { references, textFragments } = parseCss(css, element);
    for (const reference of references) {
      if (TEMPLATE_PLACEHOLDER.test(reference.rawUrl)) this.addTextFragment(reference.rawUrl);
      else this.references.push(reference);
    }
    for (const fragment of textFragments) this.addTextFragment(fragment);
  }

  addJsonLd(json: string): void {
    for (const reference of parseJsonLd(json)) this.references.push(reference);
  }

  /** Adds the URLs of `xml-stylesheet` processing instructions. */
  addStyleSheets(xml: string): void {
    for (const [, , rawUrl = ''] of xml.matchAll(/<\?xml-stylesheet\s[^<>]*?\bhref=(["'])([^<>]*?)\1/g)) {
      this.references.push({
        rawUrl,
        element: 'xml-stylesheet',
        text: '',
        kind: 'resource',
        destination: 'style',
      });
    }
  }

  addTextFragment(fragment: string): void {
    if (this.collectsTextFragments) this.textFragments.push(fragment);
  }

  private readAttribute(tag: Name, index: number, scanner: MarkupScanner): void {
    const attribute = scanner.getAttributeName(index);
    if (attribute === 'ng-app') this.isTemplate = true;
    const role = getAttributeRole(tag, attribute, scanner);
    // Gallery scripts store image file names even in these attributes.
    if (this.collectsTextFragments && (attribute === 'rel' || attribute === 'class')) {
      const value = scanner.getAttributeValue(index);
      if (value.includes('.')) this.addTextFragment(value);
    }
    if (role === undefined || (role === 'text' && !this.collectsTextFragments)) return;
    const value = scanner.getAttributeValue(index);
    if (role === 'text') this.addTextFragment(value);
    else if (role === 'css') {
      if (value.includes('(')) this.addCss(value, getElementName(tag, scanner));
    } else if (role !== 'srcset') this.addReference(value, role, tag, attribute, scanner);
    else if (value.includes('{')) this.addTextFragment(value);
    else for (const rawUrl of parseSrcset(value)) this.addReference(rawUrl, 'resource', tag, attribute, scanner);
  }

  private addReference(rawUrl: string, kind: LinkKind, tag: Name, attribute: Name, scanner: MarkupScanner): void {
    if ((this.isTemplate || scanner.templateDepth > 0) && TEMPLATE_PLACEHOLDER.test(rawUrl)) {
      this.addTextFragment(rawUrl);
      return;
    }
    const destination = getDestination(tag, attribute, scanner);
    if (tag !== 'a') this.alt ??= normalizeText(scanner.getAttribute('alt') ?? '', MAX_LINK_TEXT_LENGTH);
    const offset = scanner.getAttributeOffset(attribute);
    const reference = {
      rawUrl,
      element: getElementName(tag, scanner),
      text: this.alt ?? '',
      kind,
      destination,
      offset,
    };
    this.references.push(reference);
    if (tag !== 'a' || kind === 'resource') return;
    this.openLink = reference;
    this.fallbackText = scanner.getAttribute('aria-label') ?? scanner.getAttribute('title') ?? '';
  }

  private addInnerText(link: Reference, tag: Name, scanner: MarkupScanner): void {
    if (tag === 'img') this.fallbackText = scanner.getAttribute('alt') || this.fallbackText;
    else if (tag === 'br' || tag === 'div' || tag === 'p' || tag === 'li') link.text += ' ';
  }
}

function getElementName(tag: Name, scanner: MarkupScanner): string {
  return tag || copyString(scanner.getRawText().slice(0, MAX_ELEMENT_LENGTH).toLowerCase());
}
