import { getTextPosition } from '../../util/text-position.js';

const IGNORE_COMMENT = /<!--\s*linkledger-ignore(?:-(next-line|start|end|file))?(?=[\s:]|-->)/g;

/** The lines of a Markdown file whose links are not checked, as its `linkledger-ignore` comments declare them. */
export class IgnoredLines {
  readonly #text: string;
  readonly #lineOffsets: readonly number[];
  readonly #lines = new Set<number>();
  /** The first line of a range that has no `linkledger-ignore-end` yet. */
  #openRangeStart = Number.POSITIVE_INFINITY;
  #isFileIgnored = false;

  constructor(text: string, lineOffsets: readonly number[]) {
    this.#text = text;
    this.#lineOffsets = lineOffsets;
  }

  /** Reads the comments in `html`, which is not code. `toSourceOffset` converts an offset in it to one in the file. */
  readComments(html: string, toSourceOffset: (offset: number) => number): void {
    if (!html.includes('linkledger-ignore')) return;
    for (const { 1: scope, index } of html.matchAll(IGNORE_COMMENT)) {
      const { line } = getTextPosition(this.#lineOffsets, toSourceOffset(index));
      if (scope === 'file') this.#isFileIgnored = true;
      else if (scope === 'start') this.#openRangeStart = Math.min(this.#openRangeStart, line);
      else if (scope === 'end') this.#closeRange(line);
      else this.#lines.add(scope === 'next-line' || this.#hasOnlyComment(line) ? this.#findNextLine(line) : line);
    }
  }

  /** Returns true if the link at `offset` in the file is ignored. */
  includes(offset: number): boolean {
    const { line } = getTextPosition(this.#lineOffsets, offset);
    return this.#isFileIgnored || line >= this.#openRangeStart || this.#lines.has(line);
  }

  #closeRange(lastLine: number): void {
    for (let line = this.#openRangeStart; line <= lastLine; line++) this.#lines.add(line);
    this.#openRangeStart = Number.POSITIVE_INFINITY;
  }

  #hasOnlyComment(line: number): boolean {
    return /^[\s>]*<!--(?:(?!-->).)*-->\s*$/.test(this.#getLineText(line));
  }

  /** Skips blank lines, because formatters insert one after a comment. */
  #findNextLine(line: number): number {
    let nextLine = line + 1;
    while (nextLine < this.#lineOffsets.length && this.#getLineText(nextLine).trim() === '') nextLine++;
    return nextLine;
  }

  #getLineText(line: number): string {
    return this.#text.slice(this.#lineOffsets[line - 1], this.#lineOffsets[line]);
  }
}
