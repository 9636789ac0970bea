import type { PageHead } from '../../model/page.js';
import { decodeAs, findEncoding } from '../encoding.js';
import { isXmlType } from '../media-type.js';
import { MAX_COLLECTED_LENGTH, MAX_TITLE_LENGTH, normalizeText } from '../text.js';
import { isSelfContained, MAX_URL_LENGTH, parseDocumentUrl, stripFragment, trimUrl } from '../url-resolution.js';
import { MarkupScanner, type MarkupVisitor } from './markup-scanner.js';
import type { Name } from './names.js';

export interface Refresh {
  delaySeconds: number;
  /** The unresolved URL. */
  rawUrl: string;
}

/** Error pages and redirect pages are small, and may have their heading or meta refresh in the body. */
const SMALL_PAGE_BYTES = 8192;
const GREATER_THAN = 0x3e;

const HEAD_ELEMENTS = new Set<Name>(['base', 'head', 'html', 'link', 'meta', 'script', 'style', 'title']);

/** A refresh with a longer delay is not a redirect: the page is meant to be read, and is the final response. */
export const MAX_IMMEDIATE_SECONDS = 1;

/**
 * Parses the title, heading and meta refresh of an HTML page from the shortest sufficient prefix.
 *
 * @param isComplete False if `bytes` is only a prefix of the body.
 * @returns Undefined if `isComplete` is false and the head has not ended.
 */
export function parseHead(
  bytes: Buffer,
  source: { url: string; contentType: string },
  isComplete: boolean,
): PageHead | undefined {
  const isXml = isXmlType(source.contentType);
  const isSmall = isComplete && bytes.length <= SMALL_PAGE_BYTES;
  // Most heads fit the first window, and the rest of the bytes is then never decoded.
  for (let windowBytes = SMALL_PAGE_BYTES; ; windowBytes *= 8) {
    const isLastWindow = windowBytes >= bytes.length;
    // Ending the window after a tag avoids splitting a multi-byte character.
    const window =
      isLastWindow && isComplete ? bytes : bytes.subarray(0, bytes.lastIndexOf(GREATER_THAN, windowBytes) + 1);
    const encoding = findEncoding(window, source.contentType);
    const titleEnd = isSmall ? 0 : findSufficientPrefixEnd(window);
    if (titleEnd > 0) {
      const prefixCollector = new HeadCollector(source.url, encoding);
      new MarkupScanner(decodeAs(window.subarray(0, titleEnd), encoding), isXml, prefixCollector).scan();
      if (prefixCollector.hasTitle) return prefixCollector.getResult();
    }
    const collector = new HeadCollector(source.url, encoding);
    const headOnlyVisitor = new HeadOnlyVisitor(collector);
    new MarkupScanner(decodeAs(window, encoding), isXml, isSmall ? collector : headOnlyVisitor).scan();
    if (headOnlyVisitor.hasHeadEnded || (isLastWindow && isComplete)) return collector.getResult();
    if (isLastWindow) return undefined;
  }
}

/** Returns the offset after `</title>` if the head is complete and has no refresh after the title; otherwise 0. */
function findSufficientPrefixEnd(window: Buffer): number {
  const text = window.toString('latin1');
  const titleEnd = text.indexOf('</title>') + '</title>'.length;
  const hasCompleteHead = titleEnd >= '</title>'.length && text.includes('</head>', titleEnd);
  return hasCompleteHead && !/refresh/i.test(text.slice(titleEnd)) ? titleEnd : 0;
}

/** Forwards events to a `HeadCollector`, and stops the scan at the end of the head. */
class HeadOnlyVisitor implements MarkupVisitor {
  hasHeadEnded = false;

  constructor(private readonly collector: HeadCollector) {}

  onOpenTag(name: Name, scanner: MarkupScanner): void {
    const isContent = !HEAD_ELEMENTS.has(name) && !scanner.isInNoscript && scanner.templateDepth === 0;
    // Browsers still find a title that comes after a stray element, such as a tracking pixel.
    if (isContent && (name === 'body' || this.collector.hasTitle || scanner.start > SMALL_PAGE_BYTES))
      this.stop(scanner);
    else this.collector.onOpenTag(name, scanner);
  }

  onCloseTag(name: Name, scanner: MarkupScanner): void {
    if (name === 'head' && this.collector.hasTitle) this.stop(scanner);
    else this.collector.onCloseTag(name);
  }

  onText(scanner: MarkupScanner): void {
    this.collector.onText(scanner);
  }

  private stop(scanner: MarkupScanner): void {
    this.hasHeadEnded = true;
    scanner.stop();
  }
}

/** Collects the title, first heading, base URL and meta refresh of a page. */
export class HeadCollector implements MarkupVisitor {
  /** The base URL at the current scan position. */
  base: string;

  private title: string | undefined;
  private heading: string | undefined;
  private refreshUrl = '';
  private hasBase = false;
  private isInTitle = false;
  private isInHeading = false;
  private isInCode = false;

  constructor(
    private readonly url: string,
    private readonly encoding: string,
  ) {
    this.base = url;
  }

  get hasTitle(): boolean {
    return this.title !== undefined && !this.isInTitle;
  }

  /** True while the collector needs no text. */
  get isOutsideTitleAndHeading(): boolean {
    return !this.isInTitle && !this.isInHeading;
  }

  getResult(): PageHead {
    return {
      title: normalizeText(this.title ?? '', MAX_TITLE_LENGTH),
      heading: normalizeText(this.heading ?? '', MAX_TITLE_LENGTH),
      refreshUrl: this.refreshUrl,
    };
  }

  onOpenTag(name: Name, scanner: MarkupScanner): void {
    if (name === '' || scanner.templateDepth > 0 || scanner.isInNoscript) return;
    if (name === 'script' || name === 'style') this.isInCode = true;
    else if (name === 'meta') this.refreshUrl ||= this.findRefreshUrl(scanner);
    else if (name === 'base' && !this.hasBase) this.setBase(scanner.getAttribute('href'));
    else if (name === 'br' && this.isInHeading) this.heading += ' ';
    else if (name === 'title' && this.title === undefined && scanner.svgDepth === 0) {
      this.title = '';
      this.isInTitle = true;
    } else if (name === 'h1') {
      this.isInHeading = this.heading === undefined;
      this.heading ??= '';
    }
  }

  onCloseTag(name: Name): void {
    if (name === 'title') this.isInTitle = false;
    else if (name === 'h1') this.isInHeading = false;
    else if (name === 'script' || name === 'style') this.isInCode = false;
  }

  onText(scanner: MarkupScanner): void {
    if (this.isInTitle) this.title = appendText(this.title, scanner);
    else if (this.isInHeading && !this.isInCode && scanner.svgDepth === 0)
      this.heading = appendText(this.heading, scanner);
  }

  private setBase(rawUrl: string | undefined): void {
    if (rawUrl === undefined) return;
    this.hasBase = true;
    const base = parseDocumentUrl(trimUrl(rawUrl).slice(0, MAX_URL_LENGTH), this.url, this.encoding);
    if (base && !isSelfContained(base)) this.base = base.href;
  }

  private findRefreshUrl(meta: MarkupScanner): string {
    const refresh = readMetaRefresh(meta);
    if (!refresh || refresh.delaySeconds > MAX_IMMEDIATE_SECONDS) return '';
    const target = parseDocumentUrl(refresh.rawUrl, this.base, this.encoding);
    if (!target || isSelfContained(target) || target.href.length > MAX_URL_LENGTH) return '';
    return stripFragment(target.href) === stripFragment(this.url) ? '' : target.href;
  }
}

/** Appends the current text of `scanner` to `collected`, unless that has reached `MAX_COLLECTED_LENGTH`. */
export function appendText(collected: string | undefined, scanner: MarkupScanner): string {
  const text = collected ?? '';
  return text.length < MAX_COLLECTED_LENGTH ? text + scanner.getDecodedText() : text;
}

/** Parses the current `meta` tag. Returns undefined unless it is a refresh with a URL; a delay alone only reloads. */
export function readMetaRefresh(meta: MarkupScanner): Refresh | undefined {
  return meta.getKeyword('http-equiv') === 'refresh'
    ? parseRefresh(meta.getAttribute('content')?.trim() ?? '')
    : undefined;
}

/** Parses the `content` of a meta refresh, or a Refresh header. Returns undefined if it has no URL. */
export function parseRefresh(content: string): Refresh | undefined {
  const prefixMatch = /^([\d.]+)(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(["']?)/i.exec(content);
  if (!prefixMatch) return undefined;
  const [prefix, delay = '', quote] = prefixMatch;
  const rest = content.slice(prefix.length);
  const rawUrl = trimUrl(quote ? (rest.split(quote, 1)[0] ?? '') : rest);
  return rawUrl ? { delaySeconds: Number.parseInt(delay, 10) || 0, rawUrl: rawUrl } : undefined;
}
