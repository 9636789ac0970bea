import { decodeHTML, decodeHTMLAttribute, decodeHTMLStrict } from 'entities/decode';
import type { Name } from './names.js';
import { Tokenizer, type TokenSink } from './tokenizer.js';

/** Receives the events of a `MarkupScanner`. */
export interface MarkupVisitor {
  onOpenTag(name: Name, scanner: MarkupScanner): void;
  /** Also called after a self-closing tag, in XML and SVG. */
  onCloseTag(name: Name, scanner: MarkupScanner): void;
  onText(scanner: MarkupScanner): void;
  onComment?(scanner: MarkupScanner): void;
  /** Returns true while the visitor needs neither text nor layout tags, so that the tokenizer may skip them. */
  isIdle?(): boolean;
  /** While the visitor is idle, a link with only a URL and text may be reported here instead of as tags and text. */
  onPlainLink?(rawUrl: string, text: string, scanner: MarkupScanner): void;
}

/** Further attributes of a tag are ignored. */
const MAX_ATTRIBUTES = 256;

/**
 * Scans HTML or XML in one pass. It builds no tree, and allocates no string until the visitor requests one. During a
 * visitor callback, its members describe the current tag or text.
 */
export class MarkupScanner implements TokenSink {
  attributeCount = 0;
  /** The offset of the current tag name or text. */
  start = 0;
  svgDepth = 0;
  templateDepth = 0;
  isInNoscript = false;

  private end = 0;
  private tag: Name = '';
  private isLiteral = false;
  private isInForeignObject = false;
  private readonly attributeNames: Name[] = [];
  private readonly valueStarts: number[] = [];
  private readonly valueEnds: number[] = [];
  private readonly tokenizer: Tokenizer;

  constructor(
    private readonly source: string,
    private readonly isXml: boolean,
    private readonly visitor: MarkupVisitor,
  ) {
    this.tokenizer = new Tokenizer(source, this);
  }

  scan(): void {
    this.tokenizer.run();
  }

  stop(): void {
    this.tokenizer.stop();
  }

  /** Returns the current tag name, text or comment as it is in the source. */
  getRawText(): string {
    return this.source.slice(this.start, this.end);
  }

  /** Returns the current text with character references decoded. */
  getDecodedText(): string {
    const text = this.getRawText();
    if (this.isLiteral || !text.includes('&')) return text;
    // XML entities require a semicolon, so an unescaped `&copy=1` in a URL is preserved.
    return this.isXml ? decodeHTMLStrict(text) : decodeHTML(text);
  }

  getAttribute(name: Name): string | undefined {
    const index = this.findAttributeIndex(name);
    return index < 0 ? undefined : this.getAttributeValue(index);
  }

  /** Returns the trimmed, lowercase value of an attribute, or an empty string if it is absent. */
  getKeyword(name: Name): string {
    return this.getAttribute(name)?.trim().toLowerCase() ?? '';
  }

  getAttributeName(index: number): Name {
    return this.attributeNames[index] ?? '';
  }

  getAttributeValue(index: number): string {
    const value = this.source.slice(this.valueStarts[index], this.valueEnds[index]);
    return value.includes('&') ? decodeHTMLAttribute(value) : value;
  }

  /** Returns the offset of the value of an attribute, or of the tag's name if it has no such attribute. */
  getAttributeOffset(name: Name): number {
    return this.valueStarts[this.findAttributeIndex(name)] ?? this.start;
  }

  /** During `onPlainLink`, returns the offset of the link's URL. */
  getPlainLinkOffset(): number {
    return this.source.lastIndexOf(' href="', this.end - 1) + ' href="'.length;
  }

  isForeign(): boolean {
    return this.isXml || (this.svgDepth > 0 && !this.isInForeignObject);
  }

  skipsPlainMarkup(): boolean {
    return this.svgDepth === 0 && this.templateDepth === 0 && this.visitor.isIdle?.() === true;
  }

  onPlainLink(rawUrl: string, text: string, end: number): void {
    this.end = end;
    this.visitor.onPlainLink?.(rawUrl, text, this);
  }

  onTagName(name: Name, start: number, end: number): void {
    this.start = start;
    this.end = end;
    this.tag = name;
    this.attributeCount = 0;
  }

  onAttribute(name: Name, valueStart: number, valueEnd: number): void {
    // Of two attributes with one name, browsers keep the first.
    if (this.attributeCount === MAX_ATTRIBUTES || (name !== '' && this.findAttributeIndex(name) >= 0)) return;
    const index = this.attributeCount++;
    this.attributeNames[index] = name;
    this.valueStarts[index] = valueStart;
    this.valueEnds[index] = valueEnd;
  }

  onOpenTag(isSelfClosing: boolean): void {
    if (this.tag !== '') this.updateNesting(this.tag, 1);
    this.visitor.onOpenTag(this.tag, this);
    if (isSelfClosing && (this.isXml || this.svgDepth > 0)) this.onCloseTag();
  }

  onCloseTag(): void {
    if (this.tag !== '') this.updateNesting(this.tag, -1);
    this.visitor.onCloseTag(this.tag, this);
  }

  onText(start: number, end: number, isLiteral: boolean): void {
    this.start = start;
    this.end = end;
    this.isLiteral = isLiteral;
    this.visitor.onText(this);
  }

  onComment(start: number, end: number): void {
    this.start = start;
    this.end = end;
    this.visitor.onComment?.(this);
  }

  private updateNesting(name: Name, delta: 1 | -1): void {
    if (name === 'svg') this.svgDepth = Math.max(0, this.svgDepth + delta);
    else if (name === 'template') this.templateDepth = Math.max(0, this.templateDepth + delta);
    else if (name === 'noscript') this.isInNoscript = delta > 0;
    else if (name === 'foreignobject') this.isInForeignObject = delta > 0;
    // Browsers close an unclosed `svg` element at the first HTML-only tag.
    else if (!this.isXml && this.isForeign() && /^(?:body|br|div|h1|img|li|meta|p|table)$/.test(name)) {
      this.svgDepth = 0;
    }
  }

  private findAttributeIndex(name: Name): number {
    for (let index = 0; index < this.attributeCount; index++) {
      if (this.attributeNames[index] === name) return index;
    }
    return -1;
  }
}
