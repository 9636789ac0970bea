import { lookUpName, type Name, PLAIN_MARKUP } from './names.js';

/** Receives tokens as offset ranges in the source. */
export interface TokenSink {
  /** Returns true if tags follow XML rules at this position, as in inline SVG. */
  isForeign(): boolean;
  /** Returns true if, of a `PLAIN_MARKUP` match at this position, only the link needs to be reported. */
  skipsPlainMarkup(): boolean;
  onPlainLink(rawUrl: string, text: string, end: number): void;
  onTagName(name: Name, start: number, end: number): void;
  onAttribute(name: Name, valueStart: number, valueEnd: number): void;
  onOpenTag(isSelfClosing: boolean): void;
  onCloseTag(): void;
  onText(start: number, end: number, isLiteral: boolean): void;
  onComment(start: number, end: number): void;
}

const [EXCLAMATION_MARK, QUOTE, APOSTROPHE, SLASH, LESS_THAN, EQUALS, GREATER_THAN, QUESTION_MARK] = [
  0x21, 0x22, 0x27, 0x2f, 0x3c, 0x3d, 0x3e, 0x3f,
] as const;

/** The elements whose content is raw text, each with the pattern of its end tag. */
const RAW_TEXT_END_PATTERNS = new Map<Name, RegExp>(
  (['iframe', 'noembed', 'noframes', 'style', 'textarea', 'title', 'xmp'] as const).map((name) => [
    name,
    new RegExp(`</${name}[ \\t\\n\\f\\r/>]`, 'gi'),
  ]),
);
const SCRIPT_DELIMITER = /<!(?=--)|-->|<\/?script[ \t\n\f\r/>]/gi;
const COMMENT_END = /--!?>/g;

/**
 * Tokenizes HTML as the standard does, or XML leniently. A property test compares it with parse5, which is exact but
 * too slow for a crawl. htmlparser2 is fast but inexact: it loses every link after a stray `<![CDATA[`, which causes
 * false orphans, and finds links in scripts that write scripts, which causes false broken links.
 */
export class Tokenizer {
  private isStopped = false;

  constructor(
    private readonly source: string,
    private readonly sink: TokenSink,
  ) {}

  run(): void {
    const { source, sink } = this;
    let offset = 0;
    while (offset < source.length && !this.isStopped) {
      if (sink.skipsPlainMarkup()) offset = this.readPlainMarkup(offset);
      let markupStart = source.charCodeAt(offset) === LESS_THAN ? offset : this.findSubstring('<', offset);
      while (markupStart < source.length && !opensMarkup(source.charCodeAt(markupStart + 1)))
        markupStart = this.findSubstring('<', markupStart + 1);
      if (markupStart > offset) sink.onText(offset, markupStart, false);
      if (markupStart === source.length) return;
      const firstCode = source.charCodeAt(markupStart + 1);
      if (isLetter(firstCode)) offset = this.readTag(markupStart + 1, true);
      else if (firstCode === SLASH && isLetter(source.charCodeAt(markupStart + 2)))
        offset = this.readTag(markupStart + 2, false);
      else offset = this.readDeclaration(markupStart);
    }
  }

  stop(): void {
    this.isStopped = true;
  }

  /** Like every `read` method, it returns the offset at which to continue. */
  private readPlainMarkup(start: number): number {
    PLAIN_MARKUP.lastIndex = start;
    for (;;) {
      const match = PLAIN_MARKUP.exec(this.source);
      if (match?.[1] === undefined) return PLAIN_MARKUP.lastIndex;
      this.sink.onPlainLink(match[1], match[2] ?? '', PLAIN_MARKUP.lastIndex);
    }
  }

  /** A tag that is unterminated at the end of the source is dropped. */
  private readTag(start: number, isOpening: boolean): number {
    const { source, sink } = this;
    let offset = findNameEnd(source, start, SLASH);
    const name = lookUpName(source, start, offset);
    sink.onTagName(name, start, offset);
    let isSelfClosing = false;
    while (offset < source.length) {
      const code = source.charCodeAt(offset);
      if (code === GREATER_THAN) {
        if (isOpening) sink.onOpenTag(isSelfClosing);
        else sink.onCloseTag();
        return isOpening && name !== '' && !this.isStopped ? this.readRawText(name, offset + 1) : offset + 1;
      }
      isSelfClosing = code === SLASH;
      offset = isSelfClosing || isSpace(code) ? offset + 1 : this.readAttribute(offset);
    }
    return offset;
  }

  private readAttribute(start: number): number {
    const { source, sink } = this;
    const nameEnd = findNameEnd(source, start + 1, EQUALS);
    const name = lookUpName(source, start, nameEnd);
    let offset = skipSpaces(source, nameEnd);
    if (source.charCodeAt(offset) !== EQUALS) {
      sink.onAttribute(name, offset, offset);
      return offset;
    }
    offset = skipSpaces(source, offset + 1);
    const quote = source.charCodeAt(offset);
    if (quote === QUOTE || quote === APOSTROPHE) {
      const end = this.findSubstring(quote === QUOTE ? '"' : "'", offset + 1);
      sink.onAttribute(name, offset + 1, end);
      return end + 1;
    }
    let end = offset;
    while (end < source.length && !isSpace(source.charCodeAt(end)) && source.charCodeAt(end) !== GREATER_THAN) end++;
    sink.onAttribute(name, offset, end);
    return end;
  }

  private readRawText(name: Name, start: number): number {
    const endPattern = RAW_TEXT_END_PATTERNS.get(name);
    if ((!endPattern && name !== 'script') || this.sink.isForeign()) return start;
    const end = endPattern ? this.findPattern(endPattern, start) : this.findScriptEnd(start);
    if (end > start) this.sink.onText(start, end, name !== 'title' && name !== 'textarea');
    return end;
  }

  /** After `<!--`, a script may contain a complete `script` element, whose end tag does not end the outer one. */
  private findScriptEnd(start: number): number {
    let escapeLevel = 0;
    SCRIPT_DELIMITER.lastIndex = start;
    for (let match = SCRIPT_DELIMITER.exec(this.source); match; match = SCRIPT_DELIMITER.exec(this.source)) {
      if (match[0] === '<!') escapeLevel ||= 1;
      else if (match[0] === '-->') escapeLevel = 0;
      else if (!match[0].startsWith('</')) escapeLevel &&= 2;
      else if (escapeLevel === 2) escapeLevel = 1;
      else return match.index;
    }
    return this.source.length;
  }

  /** Reads a comment, a CDATA section, a doctype or a processing instruction. */
  private readDeclaration(markupStart: number): number {
    const { source, sink } = this;
    if (source.startsWith('<![CDATA[', markupStart) && sink.isForeign()) {
      const end = this.findSubstring(']]>', markupStart);
      sink.onText(markupStart + '<![CDATA['.length, end, true);
      return end + ']]>'.length;
    }
    const isComment =
      source.startsWith('<!--', markupStart) && !/^-?>/.test(source.slice(markupStart + 4, markupStart + 6));
    const end = isComment ? this.findPattern(COMMENT_END, markupStart + 4) : markupStart;
    if (isComment) sink.onComment(markupStart + 4, end);
    return this.findSubstring('>', end) + 1;
  }

  private findSubstring(substring: string, start: number): number {
    const index = this.source.indexOf(substring, start);
    return index < 0 ? this.source.length : index;
  }

  private findPattern(pattern: RegExp, start: number): number {
    pattern.lastIndex = start;
    return pattern.exec(this.source)?.index ?? this.source.length;
  }
}

function findNameEnd(source: string, start: number, terminator: number): number {
  let offset = start;
  for (; offset < source.length; offset++) {
    const code = source.charCodeAt(offset);
    if (code <= GREATER_THAN && (code === GREATER_THAN || code === terminator || code === SLASH || isSpace(code)))
      break;
  }
  return offset;
}

function skipSpaces(source: string, start: number): number {
  let offset = start;
  while (offset < source.length && isSpace(source.charCodeAt(offset))) offset++;
  return offset;
}

function opensMarkup(code: number): boolean {
  return isLetter(code) || code === SLASH || code === EXCLAMATION_MARK || code === QUESTION_MARK;
}

function isLetter(code: number): boolean {
  return (code >= 0x61 && code <= 0x7a) || (code >= 0x41 && code <= 0x5a);
}

function isSpace(code: number): boolean {
  return code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0d || code === 0x0c;
}
