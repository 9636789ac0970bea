import type { SaxesTagPlain } from 'saxes';
import type { Reference } from '../reference.js';
import { MAX_COLLECTED_LENGTH } from '../text.js';
import { createDocumentReference, type DocumentContent, mayNameFile } from './document.js';
import { appendFragment, parseHyperlinkField, parseHyperlinkFormula } from './hyperlink-syntax.js';

/** The elements whose end separates words. Between other elements, text is split only by formatting. */
const TEXT_BOUNDARY = /^(?:p|h|si|c|v|f|br|tab|line-break|fldChar)$/;
/** The attributes that hold the id of a relationship, under any namespace prefix. */
const RELATIONSHIP_ATTRIBUTE = /:(?:id|link|href)$/;
/** An OpenDocument URL that is outside the package. Any other names a part, such as `Pictures/1.png`. */
const ODF_EXTERNAL_URL = /^(?:[a-z][a-z\d+.-]*:|\/|\.\.\/)/i;
/** The OpenDocument elements whose `xlink:href` a reader can open or see. */
const ODF_LINK_ELEMENT = /^(?:a|area-\w+|image|plugin|event-listener|section-source)$/;

/** Collects the hyperlinks and text of one XML part of an Office Open XML or OpenDocument file. */
export class OfficeXmlCollector {
  readonly #content: DocumentContent;
  readonly #externalTargets: ReadonlyMap<string, string>;
  /** The link whose text is being collected, and its element. */
  #openLink: { reference: Reference; tag: SaxesTagPlain } | undefined;
  #text = '';
  /** The code of the open Word field, which may be split over several `instrText` elements. */
  #fieldInstruction = '';
  #isInInstruction = false;

  /** @param externalTargets The part's relationships that leave the package, by id. */
  constructor(content: DocumentContent, externalTargets: ReadonlyMap<string, string>) {
    this.#content = content;
    this.#externalTargets = externalTargets;
  }

  onOpenTag(tag: SaxesTagPlain): void {
    const { attributes } = tag;
    const localName = getLocalName(tag);
    this.#isInInstruction = localName === 'instrText';
    if (localName === 'fldChar') {
      this.#addLink(parseHyperlinkField(this.#fieldInstruction));
      this.#fieldInstruction = '';
    }
    const formula = attributes['table:formula'];
    if (formula) for (const target of parseHyperlinkFormula(formula)) this.#addLink(target);
    const reference = this.#addLink(this.#findTarget(localName, attributes));
    if (reference) this.#openLink ??= { reference, tag };
  }

  onCloseTag(tag: SaxesTagPlain): void {
    this.#isInInstruction = false;
    if (tag === this.#openLink?.tag) this.#openLink = undefined;
    const localName = getLocalName(tag);
    if (!TEXT_BOUNDARY.test(localName)) return;
    if (localName === 'f') for (const target of parseHyperlinkFormula(this.#text)) this.#addLink(target);
    if (mayNameFile(this.#text)) this.#content.textFragments.push(this.#text);
    this.#text = '';
  }

  onText(text: string): void {
    this.#text += text;
    if (this.#isInInstruction) this.#fieldInstruction += text;
    const reference = this.#openLink?.reference;
    if (reference && reference.text.length < MAX_COLLECTED_LENGTH) reference.text += text;
  }

  #findTarget(localName: string, attributes: Record<string, string>): string | undefined {
    if (localName === 'fldSimple') return parseHyperlinkField(attributes['w:instr'] ?? '');
    const href = attributes['xlink:href'];
    // OpenDocument resolves a relative URL as if the package were a directory.
    if (href && ODF_LINK_ELEMENT.test(localName) && ODF_EXTERNAL_URL.test(href)) return href.replace(/^\.\.\//, '');
    if (this.#externalTargets.size === 0) return undefined;
    for (const [name, value] of Object.entries(attributes)) {
      const target = RELATIONSHIP_ATTRIBUTE.test(name) && this.#externalTargets.get(value);
      if (target) return appendFragment(target, attributes['w:anchor'] ?? attributes.location);
    }
    return undefined;
  }

  #addLink(target: string | undefined): Reference | undefined {
    if (!target || target.startsWith('#')) return undefined;
    const reference = createDocumentReference(target);
    this.#content.references.push(reference);
    return reference;
  }
}

function getLocalName({ name }: SaxesTagPlain): string {
  return name.slice(name.indexOf(':') + 1);
}
