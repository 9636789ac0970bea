const WORD = /[\w$\u0080-\uffff]+/y;
const DOLLAR_QUOTE = /\$[a-z_]*\$/iy;
/** More text than any token's opening delimiter has. */
const LOOKAHEAD_LENGTH = 80;
const BACKSLASH = 0x5c;
const SPACE = 0x20;

/** Splits SQL text that arrives in chunks into words, quoted texts, comments and punctuation. */
export class SqlTokenizer {
  /** True for MySQL. The caller may change it between tokens. */
  hasBackslashEscapes = true;
  #text = '';
  #offset = 0;
  #isEnded = false;

  /** The number of characters that were appended and not yet returned. */
  get pendingLength(): number {
    return this.#text.length - this.#offset;
  }

  append(chunk: string): void {
    this.#text = this.#text.slice(this.#offset) + chunk;
    this.#offset = 0;
  }

  /** Declares that no more text follows. Only an unterminated token then remains pending. */
  end(): void {
    this.append('\n');
    this.#isEnded = true;
  }

  /** Returns the next token as it is written, or undefined if it may continue in the next chunk. */
  readToken(): string | undefined {
    const text = this.#text;
    while (text.charCodeAt(this.#offset) <= SPACE) this.#offset++;
    if (this.pendingLength < (this.#isEnded ? 1 : LOOKAHEAD_LENGTH)) return undefined;
    const end = this.#findTokenEnd(text, this.#offset);
    return end < 0 || (end >= text.length && !this.#isEnded) ? undefined : this.#consume(end);
  }

  /** Returns the rest of the current line without its terminator, or undefined if that has not arrived. */
  readLine(): string | undefined {
    const end = findEnd(this.#text, '\n', this.#offset);
    return end < 0 ? undefined : this.#consume(end).slice(0, this.#text[end - 2] === '\r' ? -2 : -1);
  }

  #consume(end: number): string {
    const token = this.#text.slice(this.#offset, end);
    this.#offset = end;
    return token;
  }

  /** Returns -1 if the token that begins at `start` is unterminated. */
  #findTokenEnd(text: string, start: number): number {
    const character = text.charAt(start);
    switch (character) {
      case ',':
      case '(':
      case ')':
        return start + 1;
      case "'":
      case '"':
        return findQuotedEnd(text, start, this.hasBackslashEscapes);
      case '`':
        return findQuotedEnd(text, start, false);
      // A backslash starts a command of psql.
      case '\\':
        return findEnd(text, '\n', start);
      case '#':
        return this.hasBackslashEscapes ? findEnd(text, '\n', start) : start + 1;
      case '-':
        return text[start + 1] === '-' ? findEnd(text, '\n', start) : start + 1;
      case '/':
        return text[start + 1] === '*' ? findEnd(text, '*/', start + 2) : start + 1;
    }
    if (character === '$' && !this.hasBackslashEscapes) {
      DOLLAR_QUOTE.lastIndex = start;
      const delimiter = DOLLAR_QUOTE.exec(text)?.[0];
      if (delimiter) return findEnd(text, delimiter, start + delimiter.length);
    }
    if (text[start + 1] === "'" && 'eExX'.includes(character)) return findQuotedEnd(text, start + 1, true);
    WORD.lastIndex = start;
    return WORD.test(text) ? WORD.lastIndex : start + 1;
  }
}

/** Returns the offset after the first `terminator` from `start`, or -1. */
function findEnd(text: string, terminator: string, start: number): number {
  const index = text.indexOf(terminator, start);
  return index < 0 ? -1 : index + terminator.length;
}

/** Returns the offset after the quote that closes the one at `start`, or -1. */
function findQuotedEnd(text: string, start: number, hasBackslashEscapes: boolean): number {
  const quote = text.charAt(start);
  for (let index = text.indexOf(quote, start + 1); index >= 0; index = text.indexOf(quote, index + 1)) {
    let backslashCount = 0;
    while (hasBackslashEscapes && text.charCodeAt(index - backslashCount - 1) === BACKSLASH) backslashCount++;
    if (backslashCount % 2 === 1) continue;
    if (text[index + 1] !== quote) return index + 1;
    index++;
  }
  return -1;
}
