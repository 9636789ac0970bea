import { splitFragment } from '../model/fragment.js';
import { isSuccessStatus } from '../model/http.js';
import type { Destination, Link, SerializedPage } from '../model/page.js';
import { isHashRoute } from '../model/rendering.js';
import { resolveTarget } from '../parsers/url-resolution.js';
import { getExtension } from '../util/url.js';
import type { ResourceType } from './page-renderer.js';
import type { RequestedResource } from './resource-loader.js';
import { isTrackingUrl } from './tracking-urls.js';

/** A `Link` without its target. */
type LinkFields = Link extends [number, ...infer Fields] ? Fields : never;

/** The references of one page to one URL. */
interface Target {
  links: LinkFields[];
  isUnfetched: boolean;
  destination: Destination | undefined;
}

export interface RenderedLinkSources {
  pageUrl: URL;
  /** The page that was parsed from the HTML as the server sent it. */
  staticPage: SerializedPage | undefined;
  /** The page that was parsed from the DOM. */
  domPage: SerializedPage;
  resources: readonly RequestedResource[];
  /** Whether a new data request counts as a new link. It does in a search for orphans. */
  countsDataRequests: boolean;
}

/** The `element` of a link that is only known from a request. */
const REQUEST_ELEMENT = 'request';
const DESTINATION_BY_TYPE: Partial<Record<ResourceType, Destination>> = {
  image: 'image',
  script: 'script',
  style: 'style',
  font: 'font',
};
/** A script loader adds the same elements to every page, so they are no reason to render the others. */
const LOADER_ELEMENTS = new Set(['script', 'link', 'style', REQUEST_ELEMENT]);

/** Merges the links of the DOM with those that scripts removed from it, and with the URLs that the page requested. */
export function mergeRenderedLinks(sources: RenderedLinkSources) {
  const { pageUrl, staticPage, domPage, resources, countsDataRequests } = sources;
  const [documentUrl] = splitFragment(pageUrl.href);
  const staticTargets = staticPage ? readTargets(staticPage) : new Map<string, Target>();
  const targets = readTargets(domPage);
  for (const url of targets.keys()) {
    const parsedUrl = staticTargets.has(url) ? null : URL.parse(url);
    const isLoaded = targets.get(url)?.links.some(([element]) => element !== 'a');
    if (parsedUrl && isLoaded && isTrackingUrl(parsedUrl, pageUrl.hostname)) targets.delete(url);
  }
  copySourcePositions(staticTargets, targets);
  splitHashRoutes(targets, documentUrl);
  for (const [url, target] of staticTargets) if (!targets.has(url)) targets.set(url, target);

  let hasNewLinks = [...targets].some(
    ([url, { links }]) =>
      /^https?:/.test(url) &&
      url !== documentUrl &&
      !staticTargets.has(url) &&
      links.some(([element]) => !LOADER_ELEMENTS.has(element)),
  );
  // Requests start in an order that depends on timing.
  for (const { url: rawUrl, type } of resources.toSorted((left, right) => (left.url < right.url ? -1 : 1))) {
    const url = resolveTarget(splitFragment(rawUrl)[0], documentUrl, 'UTF-8');
    if (url === undefined || targets.has(url)) continue;
    targets.set(url, { links: [[REQUEST_ELEMENT, '']], isUnfetched: false, destination: DESTINATION_BY_TYPE[type] });
    hasNewLinks ||= countsDataRequests && type === 'data' && url.startsWith(`${pageUrl.origin}/`);
  }

  const staticAnchors = staticPage?.anchors ?? '[]';
  const anchors = mergeJsonArrays(staticAnchors, domPage.anchors);
  const pathReferences = mergeJsonArrays(staticPage?.pathReferences ?? '[]', domPage.pathReferences);
  const page: SerializedPage = { ...domPage, ...serializeTargets(targets), anchors, pathReferences };
  // Widgets give their elements ids to which nothing links.
  const newAnchors = new Set<string>(JSON.parse(anchors).slice(JSON.parse(staticAnchors).length));
  const hasNewAnchors =
    targets.get(documentUrl)?.links.some(([, , fragment]) => newAnchors.has(fragment ?? '')) ?? false;
  return { page, hasNewLinks, hasNewAnchors };
}

/**
 * Removes the failed data requests that are no fault of the site. An API reports a missing record or session with an
 * error status, and a script may try one file name in several directories.
 */
export function removeExpectedFailures(
  resources: readonly RequestedResource[],
  isNotFoundView: boolean,
): RequestedResource[] {
  const getFileName = (url: string) => new URL(url).pathname.split('/').at(-1) ?? '';
  const hasSucceeded = ({ status }: RequestedResource) => status !== undefined && isSuccessStatus(status);
  const loadedFileNames = new Set(resources.filter(hasSucceeded).map(({ url }) => getFileName(url)));
  return resources.filter((resource) => {
    if (resource.type !== 'data' || resource.status === undefined || hasSucceeded(resource)) return true;
    const fileName = getFileName(resource.url);
    return !isNotFoundView && getExtension(fileName) !== '' && !loadedFileNames.has(fileName);
  });
}

/** Gives each link of the DOM the line and column of the same link in the HTML file, if it has one. */
function copySourcePositions(staticTargets: Map<string, Target>, domTargets: Map<string, Target>): void {
  const getKey = ([element, , fragment]: LinkFields) => `${element}#${fragment ?? ''}`;
  for (const [url, target] of domTargets) {
    // Reversed, so that `pop` takes equal links in document order.
    const linksByKey = new Map<string, LinkFields[]>();
    for (const link of staticTargets.get(url)?.links.toReversed() ?? []) {
      const equalLinks = linksByKey.get(getKey(link)) ?? [];
      equalLinks.push(link);
      linksByKey.set(getKey(link), equalLinks);
    }
    target.links = target.links.map((link) => {
      const [, , , line, column] = linksByKey.get(getKey(link))?.pop() ?? [];
      return line === undefined ? link : [link[0], link[1], link[2] ?? null, line, column];
    });
  }
}

/** Gives each hash route of `documentUrl` a target of its own. */
function splitHashRoutes(targets: Map<string, Target>, documentUrl: string): void {
  const documentTarget = targets.get(documentUrl);
  if (!documentTarget) return;
  documentTarget.links = documentTarget.links.filter(([element, text, fragment]) => {
    // A second `#` names a section of the route, as does the parameter `id` in a link to a heading.
    const route = `#${fragment?.replace(/#.*/, '') ?? ''}`.replace(/\?id=[^&]*$/, (query) =>
      /=\d+$/.test(query) ? query : '',
    );
    if (element !== 'a' || !isHashRoute(route) || /^#!?\/?$/.test(route)) return true;
    const url = new URL(route, documentUrl).href;
    const target = targets.get(url) ?? { links: [], isUnfetched: false, destination: undefined };
    target.links.push([element, text]);
    targets.set(url, target);
    return false;
  });
  if (documentTarget.links.length === 0) targets.delete(documentUrl);
}

function readTargets(page: SerializedPage): Map<string, Target> {
  const unfetchedIndexes = new Set(page.unfetched);
  const destinationByIndex = new Map(page.destinations);
  const entries = page.targets.map((url, index): [string, Target] => [
    url,
    { links: [], isUnfetched: unfetchedIndexes.has(index), destination: destinationByIndex.get(index) },
  ]);
  const links: Link[] = JSON.parse(page.links);
  for (const [index, ...link] of links) entries[index]?.[1].links.push(link);
  return new Map(entries);
}

function serializeTargets(
  targets: Map<string, Target>,
): Pick<SerializedPage, 'targets' | 'links' | 'unfetched' | 'destinations'> {
  const values = [...targets.values()];
  return {
    targets: [...targets.keys()],
    links: JSON.stringify(values.flatMap(({ links }, index) => links.map((link) => [index, ...link]))),
    unfetched: values.flatMap(({ isUnfetched }, index) => (isUnfetched ? [index] : [])),
    destinations: values.flatMap(({ destination }, index): [number, Destination][] =>
      destination ? [[index, destination]] : [],
    ),
  };
}

function mergeJsonArrays(left: string, right: string): string {
  return JSON.stringify([...new Set([...JSON.parse(left), ...JSON.parse(right)])]);
}
