import type { Link } from '../model/page.js';
import type { LinkSource } from '../storage/links.js';

/** Reports each URL in `problemsByUrlId` to which `source` has a link that visitors can click, once. */
export function findLinkIssues<Problem>(
  { targetIds, links }: LinkSource,
  problemsByUrlId: ReadonlyMap<number, Problem>,
  describeProblem: (problem: Problem) => string,
): { detail: string; link: Link }[] {
  if (problemsByUrlId.size === 0) return [];
  const problemsByIndex = new Map<number, Problem>();
  targetIds.forEach((urlId, index) => {
    const problem = problemsByUrlId.get(urlId);
    if (problem !== undefined) problemsByIndex.set(index, problem);
  });
  if (problemsByIndex.size === 0) return [];

  return links.flatMap((link) => {
    const [targetIndex, element] = link;
    const problem = problemsByIndex.get(targetIndex);
    if (problem === undefined || (element !== 'a' && element !== 'area')) return [];
    problemsByIndex.delete(targetIndex);
    return { detail: describeProblem(problem), link };
  });
}
