import GithubSlugger from 'github-slugger';
import type { Env, MarkdownIt as Parser, Token } from 'markdown-it';
import { findLineOffsets, getTextPosition } from '../../util/text-position.js';
import { findWwwUrls } from '../bare-urls.js';
import { HtmlCollector } from '../html/html-collector.js';
import type { Reference } from '../reference.js';
import { IgnoredLines } from './ignore-comments.js';
import { getMarkdownParser, getTokenOffset, type InlineToken, parseInline } from './markdown-parser.js';
import { maskSyntax } from './mask-syntax.js';

/** Converts an offset in a block's content, which lacks indentation and markers, to an offset in the file. */
type OffsetMapper = (offset: number) => number;

/** GitHub puts this before every id in rendered Markdown, and its script then ignores the case of a fragment. */
export const ANCHOR_PREFIX = 'user-content-';

/** Content without one of these has no link or anchor, and is not parsed. */
const INLINE_SYNTAX = /[[<]|:\/\/|www\./;
/** `{#id}`, or kramdown's `{: #id}`. */
const EXPLICIT_ID = /\\?\{:? ?#([^\s{}]+)(?: [^{}\n]*)?\}/g;
const CODE_TAG = /^<(\/?)(?:code|pre|kbd|samp|tt)[\s>]/i;

/** Returns the links of a Markdown or MDX document in order, each with its position, and its anchors. */
export function parseMarkdown(source: string, isMdx: boolean): { references: Reference[]; anchors: string[] } {
  const { text, footnoteLabels } = maskSyntax(source.replace(/\r\n?/g, '\n').replaceAll('\0', '\ufffd'), isMdx);
  const { references, anchors } = new MarkdownCollector(text, isMdx).collect();
  const footnoteIds = footnoteLabels.flatMap((label) => [`fn-${label}`, `fnref-${label}`]);
  return { references, anchors: [...anchors, ...footnoteIds].map((id) => ANCHOR_PREFIX + id) };
}

class MarkdownCollector {
  readonly #text: string;
  readonly #lineOffsets: number[];
  readonly #parser: Parser;
  readonly #environment: Env = {};
  readonly #slugger = new GithubSlugger();
  readonly #ignoredLines: IgnoredLines;
  readonly #references: Reference[] = [];
  readonly #anchors: string[] = [];
  readonly #definitionOffsetByLabel = new Map<unknown, number>();
  /** The label of each reference link. */
  readonly #labelByReference = new Map<Reference, unknown>();
  /** Where the search for the next content starts. The cells of a table row share a line. */
  #searchOffset = 0;

  constructor(text: string, isMdx: boolean) {
    this.#text = text;
    this.#lineOffsets = findLineOffsets(text);
    this.#parser = getMarkdownParser(isMdx);
    this.#ignoredLines = new IgnoredLines(text, this.#lineOffsets);
  }

  collect(): { references: Reference[]; anchors: string[] } {
    const tokens: Token[] = [];
    this.#parser.block.parse(this.#text, this.#parser, this.#environment, tokens);
    let lineIndex = 0;
    tokens.forEach((token, index) => {
      lineIndex = token.map?.[0] ?? lineIndex;
      const { type, content } = token;
      if (type === 'reference_definition') this.#readDefinition(token.meta?.label, lineIndex);
      else if (type === 'html_block') this.#readHtml(content, this.#createOffsetMapper(content, lineIndex));
      else if (type === 'inline') this.#readInline(content, lineIndex, tokens[index - 1]?.type === 'heading_open');
    });
    return { references: this.#locateReferences(), anchors: this.#anchors };
  }

  #readDefinition(label: unknown, lineIndex: number): void {
    if (this.#definitionOffsetByLabel.has(label)) return;
    this.#definitionOffsetByLabel.set(label, this.#text.indexOf('[', this.#lineOffsets[lineIndex]));
  }

  #readInline(content: string, lineIndex: number, isHeading: boolean): void {
    if (content.includes('{')) for (const [, id = ''] of content.matchAll(EXPLICIT_ID)) this.#anchors.push(id);
    const hasSyntax = INLINE_SYNTAX.test(content);
    if (!hasSyntax && !isHeading) return;
    const tokens = parseInline(this.#parser, content, this.#environment);
    if (isHeading) this.#addHeading(tokens.map(getTokenText).join(''));
    if (hasSyntax) this.#readInlineTokens(tokens, content, this.#createOffsetMapper(content, lineIndex));
  }

  /** A site generator removes `{#id}` from a heading, and GitHub keeps it as text, so both slugs are anchors. */
  #addHeading(title: string): void {
    this.#anchors.push(this.#slugger.slug(title));
    const bareTitle = title.replace(EXPLICIT_ID, '').trim();
    if (bareTitle !== title) this.#anchors.push(new GithubSlugger().slug(bareTitle));
  }

  #readInlineTokens(tokens: InlineToken[], content: string, toSourceOffset: OffsetMapper): void {
    let openLink: Reference | undefined;
    let isInCode = false;
    let wwwOffset = -1;
    for (const token of tokens) {
      const { type } = token;
      if (type === 'link_close') openLink = undefined;
      else if (type === 'link_open') {
        if (!isInCode || token.markup !== 'linkify') openLink = this.#addLink(token, toSourceOffset);
      } else if (type === 'image') {
        const { text } = this.#addLink(token, toSourceOffset);
        if (openLink) openLink.text += text;
      } else if (type === 'html_inline') {
        const [reference] = this.#readHtml(token.content, (offset) => toSourceOffset(getTokenOffset(token) + offset));
        if (/^<\/?a[\s>]/i.test(token.content)) openLink = reference;
        const slash = CODE_TAG.exec(token.content)?.[1];
        if (slash !== undefined) isInCode = slash === '';
      } else if (openLink) openLink.text += type === 'softbreak' ? ' ' : getTokenText(token);
      else if (type === 'text' && !isInCode) {
        for (const reference of findWwwUrls(token.content)) {
          wwwOffset = Math.max(wwwOffset, content.indexOf(reference.rawUrl.slice('http://'.length), wwwOffset + 1), 0);
          this.#references.push({ ...reference, offset: toSourceOffset(wwwOffset) });
        }
      }
    }
  }

  #addLink(token: InlineToken, toSourceOffset: OffsetMapper): Reference {
    const offset = toSourceOffset(getTokenOffset(token));
    const rawUrl = String(token.attrGet(token.type === 'image' ? 'src' : 'href') ?? '');
    const reference: Reference =
      token.type === 'image'
        ? { rawUrl, element: 'img', text: token.content, kind: 'resource', destination: 'image', offset }
        : { rawUrl, element: 'a', text: '', kind: 'navigation', offset };
    this.#references.push(reference);
    if (token.meta?.label !== undefined) this.#labelByReference.set(reference, token.meta.label);
    return reference;
  }

  /** Adds the links and anchors of `html`, and returns those links. */
  #readHtml(html: string, toSourceOffset: OffsetMapper): Reference[] {
    this.#ignoredLines.readComments(html, toSourceOffset);
    if (!html.includes('=')) return [];
    const collector = new HtmlCollector(
      { url: 'file:///', agent: '', pathReferences: false, locatesLinks: true },
      'UTF-8',
    );
    collector.scan(html, false);
    const { references, anchors = [] } = collector.getResult();
    for (const anchor of anchors) this.#anchors.push(anchor.replace(ANCHOR_PREFIX, ''));
    for (const reference of references) {
      reference.offset = toSourceOffset(reference.offset ?? 0);
      this.#references.push(reference);
    }
    return references;
  }

  /** Finds each line of `content` in the file's lines from `firstLineIndex` on. */
  #createOffsetMapper(content: string, firstLineIndex: number): OffsetMapper {
    const contentOffsets = findLineOffsets(content);
    const sourceOffsets = content.split('\n').map((line, index) => {
      const start = Math.max(this.#searchOffset, this.#lineOffsets[firstLineIndex + index] ?? this.#text.length);
      const sourceLine = this.#text.slice(start, this.#lineOffsets[firstLineIndex + index + 1]);
      // Tabs in the indentation may have become spaces, and a table cell has lost the backslash of each `\|`.
      const trimmedLine = line.trimStart();
      const [prefix = ''] = trimmedLine.split('|', 1);
      const matchOffset = start + Math.max(0, sourceLine.indexOf(prefix));
      this.#searchOffset = matchOffset + prefix.length;
      return matchOffset - (line.length - trimmedLine.length);
    });
    return (offset) => {
      const { line, column } = getTextPosition(contentOffsets, offset);
      return (sourceOffsets[line - 1] ?? 0) + column - 1;
    };
  }

  /** Drops ignored links, and reports the reference links of one label once, at the definition that has their URL. */
  #locateReferences(): Reference[] {
    const seenLabels = new Set<unknown>();
    const references: Reference[] = [];
    for (const reference of this.#references) {
      const { offset: linkOffset = 0 } = reference;
      const label = this.#labelByReference.get(reference);
      const offset = this.#definitionOffsetByLabel.get(label) ?? linkOffset;
      if (seenLabels.has(label) || [linkOffset, offset].some((value) => this.#ignoredLines.includes(value))) continue;
      if (label !== undefined) seenLabels.add(label);
      references.push({ ...reference, offset, position: getTextPosition(this.#lineOffsets, offset) });
    }
    return references.sort((left, right) => (left.offset ?? 0) - (right.offset ?? 0));
  }
}

function getTokenText({ type, content }: Token): string {
  return type === 'text' || type === 'text_special' || type === 'code_inline' ? content : '';
}
