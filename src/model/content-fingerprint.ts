/** Identifies the content of a page or file, for `--track-content`. */
export interface ContentFingerprint {
  /** A hexadecimal digest of a page's main text or a file's bytes, without timestamps. */
  contentHash: string;
  /** For a page: the smallest hashes of its word sequences (a bottom-k MinHash), from `encodeSketch`. */
  contentSketch?: string | undefined;
}

/** The number of hashes in a sketch. It estimates a similarity with a standard error of at most 0.07. */
export const SKETCH_SIZE = 64;
/** A page whose Jaccard similarity to its earlier text is at least this was edited, not replaced. */
const MIN_SIMILARITY = 0.75;

/** Serializes up to `SKETCH_SIZE` unsigned 32-bit `hashes`. */
export function encodeSketch(hashes: readonly number[]): string {
  const bytes = Buffer.alloc(hashes.length * 4);
  for (const [index, hash] of hashes.entries()) bytes.writeUInt32BE(hash, index * 4);
  return bytes.toString('base64');
}

/** Returns true if a file differs at all, or if a substantial part of a page's main text does. */
export function isContentReplaced(before: ContentFingerprint, after: ContentFingerprint): boolean {
  if (before.contentHash === after.contentHash) return false;
  if (!before.contentSketch || !after.contentSketch) return true;
  return estimateSimilarity(decodeSketch(before.contentSketch), decodeSketch(after.contentSketch)) < MIN_SIMILARITY;
}

/** The smallest hashes of the union are a uniform sample of it. */
function estimateSimilarity(first: ReadonlySet<number>, second: ReadonlySet<number>): number {
  const sample = [...new Set([...first, ...second])].sort((a, b) => a - b).slice(0, SKETCH_SIZE);
  return sample.filter((hash) => first.has(hash) && second.has(hash)).length / sample.length;
}

function decodeSketch(sketch: string): Set<number> {
  const bytes = Buffer.from(sketch, 'base64');
  return new Set(Array.from({ length: bytes.length / 4 }, (_, index) => bytes.readUInt32BE(index * 4)));
}
