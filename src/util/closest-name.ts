import { distance } from 'fastest-levenshtein';

/** With many names and many misspellings the search is quadratic, so one finder stops after this many comparisons. */
const MAX_COMPARISONS = 5_000_000;

/** Suggests the file or anchor that a link was probably meant to name. */
export class ClosestNameFinder {
  #comparisonCount = 0;

  /** Returns the candidate that is nearest to `name`, ignoring case, or undefined if none is plausible. */
  findClosest(name: string, candidates: Iterable<string>): string | undefined {
    const key = name.toLowerCase().normalize();
    let closest: string | undefined;
    let minDistance = Number.POSITIVE_INFINITY;
    for (const candidate of candidates) {
      if (++this.#comparisonCount > MAX_COMPARISONS) break;
      const candidateDistance = measureDistance(key, candidate.toLowerCase().normalize());
      if (candidateDistance < minDistance) [closest, minDistance] = [candidate, candidateDistance];
    }
    return closest;
  }
}

/** Returns the edit distance, or infinity if the names are unrelated. A shared extension is no sign of a relation. */
function measureDistance(name: string, candidate: string): number {
  if (name === candidate) return 0;
  const [stem, candidateStem] = [removeExtension(name), removeExtension(candidate)];
  if (stem === candidateStem) return 0.5;
  const isPrefix =
    Math.min(stem.length, candidateStem.length) > 3 &&
    (stem.startsWith(candidateStem) || candidateStem.startsWith(stem));
  const maxDistance = stem.length > 3 ? Math.max(2, stem.length / 3) : 1;
  if (!isPrefix && Math.abs(name.length - candidate.length) > maxDistance) return Number.POSITIVE_INFINITY;
  const editDistance = distance(name, candidate);
  return isPrefix || editDistance <= maxDistance ? editDistance : Number.POSITIVE_INFINITY;
}

function removeExtension(name: string): string {
  const index = name.lastIndexOf('.');
  return index > 0 ? name.slice(0, index) : name;
}
