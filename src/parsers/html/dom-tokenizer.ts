import { type Parser, Token, Tokenizer } from 'parse5';
import type { Htmlparser2TreeAdapterMap } from 'parse5-htmlparser2-tree-adapter';
import { flattenString } from './tree-adapter.js';

const [QUOTE, SLASH, LESS_THAN, SPACE] = [0x22, 0x2f, 0x3c, 0x20] as const;

// No pattern matches NUL, CR or a character reference, which parse5 must translate.
/** A tag with lowercase names, single spaces and double-quoted values. */
const PLAIN_TAG = /<(?:\/[a-z][a-z\d-]*|[a-z][a-z\d-]*(?: [a-z][a-z\d:-]*="[^"&\0\r]*"){0,32}(?: ?\/)?)>/y;
const WHITESPACE_RUN = /[ \t\n\f]+/y;
const TEXT_RUN = /[^<&\0\r]+/y;
const RAW_TEXT_RUN = /[^<\0\r]+/y;
const ATTRIBUTE_VALUE_RUN = /[^"&\0\r]+/y;

/**
 * parse5's unexported `InsertionMode` values IN_BODY, TEXT and IN_CELL. In these, whitespace that follows other text is
 * treated like that text, so they can share a token. In a frameset, for one, only the whitespace would be kept.
 */
const MIXED_TEXT_MODES = new Set([6, 7, 14]);

/**
 * parse5's tokenizer, with fast paths that consume a whole tag or run of text where it would take one code point at a
 * time. All else is left to parse5, so the tree is the same. It does not track source locations.
 */
export class DomTokenizer extends Tokenizer {
  readonly #parser: Parser<Htmlparser2TreeAdapterMap>;

  constructor(parser: Parser<Htmlparser2TreeAdapterMap>) {
    super(parser.options, parser);
    this.#parser = parser;
  }

  /** Flattens the text, attribute value or comment that the last chunk ended in. */
  flattenPendingToken(): void {
    flattenString(this.currentCharacterToken?.chars ?? '');
    flattenString(this.currentAttr.value);
    if (this.currentToken?.type === Token.TokenType.COMMENT) flattenString(this.currentToken.data);
  }

  protected override _stateData(codePoint: number): void {
    const isConsumed = codePoint === LESS_THAN ? this.#consumePlainTag() : this.#consumeText(codePoint, TEXT_RUN);
    if (!isConsumed) super._stateData(codePoint);
  }

  protected override _stateRawtext(codePoint: number): void {
    if (!this.#consumeText(codePoint, RAW_TEXT_RUN)) super._stateRawtext(codePoint);
  }

  protected override _stateScriptData(codePoint: number): void {
    if (!this.#consumeText(codePoint, RAW_TEXT_RUN)) super._stateScriptData(codePoint);
  }

  protected override _stateAttributeValueDoubleQuoted(codePoint: number): void {
    const run = codePoint === QUOTE ? '' : this.#consumeRun(codePoint, ATTRIBUTE_VALUE_RUN);
    if (run) this.currentAttr.value += run;
    else super._stateAttributeValueDoubleQuoted(codePoint);
  }

  #consumePlainTag(): boolean {
    const { html, pos } = this.preprocessor;
    PLAIN_TAG.lastIndex = pos;
    if (!PLAIN_TAG.test(html)) return false;
    const tagEnd = PLAIN_TAG.lastIndex - 1;
    const isEndTag = html.charCodeAt(pos + 1) === SLASH;
    if (isEndTag) this._createEndTagToken();
    else this._createStartTagToken();
    const token = this.currentToken as Token.TagToken;
    const nameStart = pos + (isEndTag ? 2 : 1);
    token.selfClosing = html.charCodeAt(tagEnd - 1) === SLASH;
    const attributesEnd = token.selfClosing ? tagEnd - 1 : tagEnd;
    let offset = nameStart;
    while (offset < attributesEnd && html.charCodeAt(offset) !== SPACE) offset++;
    token.tagName = html.slice(nameStart, offset);
    // `offset` is at the space before an attribute or before the final slash.
    while (offset + 1 < attributesEnd) {
      const valueStart = html.indexOf('"', offset) + 1;
      const valueEnd = html.indexOf('"', valueStart);
      this.currentAttr = { name: html.slice(offset + 1, valueStart - 2), value: html.slice(valueStart, valueEnd) };
      this._leaveAttrName();
      offset = valueEnd + 1;
    }
    this.preprocessor.pos = tagEnd;
    this.emitCurrentTagToken();
    return true;
  }

  #consumeText(codePoint: number, textRun: RegExp): boolean {
    // The control characters in this range match no run, and so are left to parse5.
    const mayBeWhitespace = codePoint <= SPACE;
    if (!mayBeWhitespace && !MIXED_TEXT_MODES.has(this.#parser.insertionMode)) return false;
    const run = this.#consumeRun(codePoint, mayBeWhitespace ? WHITESPACE_RUN : textRun);
    const type = mayBeWhitespace ? Token.TokenType.WHITESPACE_CHARACTER : Token.TokenType.CHARACTER;
    if (run) this._appendCharToCurrentCharacterToken(type, run);
    return run !== '';
  }

  /** Consumes and returns the match of `pattern` that starts with `codePoint`, the current one. Empty if there is none. */
  #consumeRun(codePoint: number, pattern: RegExp): string {
    const { html, pos } = this.preprocessor;
    pattern.lastIndex = pos;
    // They differ after a CR or a surrogate pair, and at the end of the input.
    if (html.charCodeAt(pos) !== codePoint || !pattern.test(html)) return '';
    this.preprocessor.pos = pattern.lastIndex - 1;
    return html.slice(pos, pattern.lastIndex);
  }
}
