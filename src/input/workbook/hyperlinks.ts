import { parseCellReference } from '../../util/cell-reference.js';
import type { WorkbookArchive } from './workbook-archive.js';
import { getRelationshipId, readRelationships } from './workbook-parts.js';

/** The hyperlink of a range of cells. Lines are 1-based, columns 0-based, and both ends are inclusive. */
interface HyperlinkRange {
  firstLine: number;
  lastLine: number;
  firstColumn: number;
  lastColumn: number;
  target: string;
}

const START_TAG = /<(?:[\w.-]+:)?hyperlinks[\s>]/;
const END_TAG = /<\/(?:[\w.-]+:)?hyperlinks\s*>/;
/** Longer than either tag, so that one that spans two chunks is found. */
const OVERLAP_BYTES = 64;

/** Finds the external hyperlinks of a sheet's cells, which must be visited in row order. */
export class HyperlinkCursor {
  readonly #ranges: readonly HyperlinkRange[];
  #nextIndex = 0;
  #activeRanges: HyperlinkRange[] = [];

  constructor(ranges: readonly HyperlinkRange[]) {
    this.#ranges = ranges;
  }

  /** Selects the row that `getTarget` looks in. */
  moveToLine(line: number): void {
    if (this.#activeRanges.length > 0)
      this.#activeRanges = this.#activeRanges.filter((range) => range.lastLine >= line);
    for (let range = this.#ranges[this.#nextIndex]; range && range.firstLine <= line; ) {
      if (range.lastLine >= line) this.#activeRanges.push(range);
      range = this.#ranges[++this.#nextIndex];
    }
  }

  /** An empty cell has only a hyperlink that starts at it, since the others are leftovers of a merged range. */
  getTarget(column: number, line: number, isEmpty: boolean): string | undefined {
    return this.#activeRanges.findLast(({ firstLine, firstColumn, lastColumn }) =>
      isEmpty ? firstLine === line && firstColumn === column : firstColumn <= column && column <= lastColumn,
    )?.target;
  }
}

/** Reads the external hyperlinks of the sheet at `sheetPath`. Returns a function that creates a cursor over them. */
export async function readHyperlinks(archive: WorkbookArchive, sheetPath: string): Promise<() => HyperlinkCursor> {
  const targetById = await readRelationships(archive, sheetPath, 'hyperlink');
  const ranges: HyperlinkRange[] = [];
  if (targetById.size > 0) {
    const onOpenTag = (name: string, attributes: Record<string, string>) => {
      const url = name === 'hyperlink' && targetById.get(getRelationshipId(attributes));
      if (!url || url.startsWith('#')) return;
      const { ref = '', location } = attributes;
      const [start = '', end = start] = ref.split(':');
      const { line: firstLine, column: firstColumn } = parseCellReference(start);
      const { line: lastLine, column: lastColumn } = parseCellReference(end);
      // Excel stores the fragment apart from the rest of the URL.
      const target = location && !url.includes('#') ? `${url}#${location}` : url;
      ranges.push({ firstLine, lastLine, firstColumn, lastColumn, target });
    };
    for await (const _ of archive.parseChunks(
      sliceHyperlinksElement(archive.readPart(sheetPath)),
      { onOpenTag },
      true,
    ));
    ranges.sort((a, b) => a.firstLine - b.firstLine);
  }
  return () => new HyperlinkCursor(ranges);
}

/** The element follows the rows, so it needs a pass of its own. A text search skips them faster than a parser. */
async function* sliceHyperlinksElement(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pending: Buffer = Buffer.alloc(0);
  let isInElement = false;
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    if (!isInElement) {
      const startIndex = pending.includes('hyperlinks') ? pending.toString('latin1').search(START_TAG) : -1;
      isInElement = startIndex >= 0;
      pending = pending.subarray(isInElement ? startIndex : -OVERLAP_BYTES);
      if (!isInElement) continue;
    }
    const endTag = END_TAG.exec(pending.toString('latin1'));
    yield pending.subarray(0, endTag ? endTag.index + endTag[0].length : -OVERLAP_BYTES);
    if (endTag) return;
    pending = pending.subarray(-OVERLAP_BYTES);
  }
}
