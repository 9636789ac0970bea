import { formatPath, getBasename, normalizeForComparison } from '../../file-sources/file-path.js';
import { formatCount, formatNumber } from '../../util/format.js';
import { getExtension } from '../../util/url.js';
import type { FileIndex } from '../file-index.js';
import { getFileRole, isIndexPage } from '../file-roles.js';
import { getLastTwoSegments, stripExtension } from '../path-segments.js';
import type { EvidenceSource } from './evidence-source.js';

type ServedUrl = [urlPath: string, hasFile: boolean];

/** A possible mount, and the number of sampled URLs that it would give a file. */
interface MountCandidate {
  prefix: string;
  directory: string;
  matchCount: number;
}

/** The number of URLs that suffices to locate the document root. */
const SAMPLE_SIZE = 200;

/** Makes every file uncertain if the site's URLs do not match the source, and suggests the directory that they match. */
export const documentRoot: EvidenceSource = {
  collect({ index, urlMatcher, usage, responses }) {
    // A front controller can respond to any page URL without a file.
    const hasFrontController = urlMatcher.match('').files.some((file) => getFileRole(file) === 'code');
    const isSignificant = ([urlPath, hasFile]: ServedUrl) =>
      hasFile || !hasFrontController || !/^(?:|html?|xml)$/.test(getExtension(urlPath));
    const urls = [...responses.urlPaths].filter(isSignificant);
    const matchCount = countUrlsWithFile(urls);
    if (matchCount === urls.length) return;

    const sample = urls.filter((_, urlIndex) => urlIndex % Math.ceil(urls.length / SAMPLE_SIZE) === 0);
    const bestMount = findBestMount(index, sample);
    const isBetter = bestMount !== undefined && bestMount.matchCount > countUrlsWithFile(sample);
    if (!isBetter && matchCount * 2 >= urls.length) return;
    const finding = `Files were found for ${formatNumber(matchCount)} of the site's ${formatCount(urls.length, 'URL')}`;
    const hint = isBetter ? formatMountHint(bestMount) : 'Check the path of --files, or add --map.';
    usage.addUncertaintyReason(`${finding}, so the source is probably not its root. ${hint}`);
  },
};

function countUrlsWithFile(urls: readonly ServedUrl[]): number {
  return urls.filter(([, hasFile]) => hasFile).length;
}

function findBestMount(index: FileIndex, sample: readonly ServedUrl[]): MountCandidate | undefined {
  const candidates = new Map<string, MountCandidate>();
  for (const [urlPath] of sample) {
    const normalizedPath = normalizeForComparison(urlPath);
    const sameNameFiles = [getLastTwoSegments(normalizedPath), getBasename(normalizedPath)]
      .map((name) => index.byName.get(name))
      .find(({ length }) => length);
    const indexPages = index.directoriesByName
      .get(getBasename(normalizedPath))
      .flatMap((directory) => index.indexPagesByDirectory.get(directory));
    const countedKeys = new Set<string>();
    for (const file of [...(sameNameFiles ?? []), ...indexPages].slice(0, SAMPLE_SIZE)) {
      const [prefix, directory] = stripCommonSuffix(urlPath, stripImplicitSuffix(file, normalizedPath));
      const key = `${prefix}\0${directory}`;
      if (prefix === directory || countedKeys.has(key)) continue;
      countedKeys.add(key);
      candidates.set(key, { prefix, directory, matchCount: (candidates.get(key)?.matchCount ?? 0) + 1 });
    }
  }
  const [best] = [...candidates.values()].sort(
    (left, right) => right.matchCount - left.matchCount || left.directory.length - right.directory.length,
  );
  // The home page's URL has no basename, so the loop did not count it.
  const hasHomePage =
    best &&
    sample.some(([urlPath]) => urlPath === best.prefix) &&
    index.indexPagesByDirectory.get(normalizeForComparison(best.directory)).length > 0;
  return best && { ...best, matchCount: best.matchCount + Number(hasHomePage) };
}

/** Returns `file` without the index page name or the extension that a server would append to `urlPath`. */
function stripImplicitSuffix(file: string, urlPath: string): string {
  if (getBasename(normalizeForComparison(file)) === getBasename(urlPath)) return file;
  return isIndexPage(file) ? file.slice(0, -getBasename(file).length - 1) : stripExtension(file);
}

function stripCommonSuffix(leftPath: string, rightPath: string): [string, string] {
  const [left, right] = [leftPath.split('/'), rightPath.split('/')];
  while (left.length > 0 && left.at(-1)?.toLowerCase() === right.at(-1)?.toLowerCase()) {
    left.pop();
    right.pop();
  }
  return [left.join('/'), right.join('/')];
}

function formatMountHint({ prefix, directory }: MountCandidate): string {
  if (prefix !== '') return `Try --map /${formatPath(prefix)}=${formatPath(directory) || '.'}`;
  return `Its directory ${formatPath(directory)} matches: add that to the path of --files.`;
}
