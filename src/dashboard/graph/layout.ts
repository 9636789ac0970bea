import { hierarchy, pack } from 'd3-hierarchy';
import { isProblemVerdict } from '../../model/problem.js';
import type { Verdict } from '../../model/result.js';
import { type Graph, type GraphNode, VERDICT_ORDER } from '../../model/views.js';

export interface Circle {
  x: number;
  y: number;
  r: number;
}

export interface UrlNode extends Circle {
  id: number;
  url: string;
  verdict: Verdict;
  inLinkCount: number;
  /** The circle that encloses the URLs of its directory. */
  parent: Circle;
}

export interface DirectoryCircle extends Circle {
  name: string;
  path: string;
  depth: number;
  urlCount: number;
}

export interface Edge {
  source: Circle;
  target: Circle;
  /** From 0 to 1. */
  weight: number;
}

export interface Layout {
  /** By row id. */
  nodes: Map<number, UrlNode>;
  /** The nodes with a problem verdict: the worst first, and then the most linked. */
  problems: UrlNode[];
  /** Parents precede their children. */
  directories: DirectoryCircle[];
  edges: Edge[];
  /** Whether `edges` connect directories, because there are more than `MAX_EDGES` links. */
  isBundled: boolean;
}

/** A directory or, with `graphNode`, a leaf. */
interface TreeNode {
  name: string;
  path: string;
  children: TreeNode[];
  graphNode?: GraphNode;
}

const MAX_EDGES = 1500;
const MAX_BUNDLED_EDGES = 90;

/**
 * Packs the URLs into one circle per directory, and those into one circle per top-level directory. Deeper nesting
 * would be mostly empty space. The result is deterministic.
 */
export function computeLayout(graphNodes: GraphNode[], links: Graph['links']): Layout {
  // A small site has space for its edges and labels.
  const leafPadding = graphNodes.length < 150 ? 14 : 1.5;
  const tree = hierarchy(buildDirectoryTree(graphNodes))
    .count()
    .sort((a, b) => (b.value ?? 0) - (a.value ?? 0) || getRadius(b.data) - getRadius(a.data));
  const root = pack<TreeNode>()
    .radius(({ data }) => getRadius(data))
    .padding(({ height }) => (height === 1 ? leafPadding : 8))(tree);

  const nodes = new Map<number, UrlNode>();
  const directories: DirectoryCircle[] = [];
  for (const { data, x, y, r, parent, depth, value = 0 } of root.descendants()) {
    if (data.graphNode) {
      const [id, url, verdict, inLinkCount] = data.graphNode;
      nodes.set(id, { id, url, verdict, inLinkCount, x, y, r, parent: parent ?? root });
    } else if (data.name) {
      directories.push({ name: data.name, path: data.path, x, y, r, depth, urlCount: value });
    }
  }
  const edges = createEdges(nodes, links);
  const isBundled = edges.length > MAX_EDGES;
  const problems = [...nodes.values()]
    .filter(({ verdict }) => isProblemVerdict(verdict))
    .sort(
      (a, b) => VERDICT_ORDER.indexOf(a.verdict) - VERDICT_ORDER.indexOf(b.verdict) || b.inLinkCount - a.inLinkCount,
    );
  return { nodes, problems, directories, edges: isBundled ? bundleEdges(edges, nodes.size) : edges, isBundled };
}

function getRadius({ graphNode }: TreeNode): number {
  const inLinkCount = graphNode?.[3] ?? 0;
  return 2 + Math.log10(1 + inLinkCount);
}

function buildDirectoryTree(graphNodes: GraphNode[]): TreeNode {
  const root: TreeNode = { name: '', path: '', children: [] };
  const directoriesByPath = new Map<string, TreeNode>();
  const splitUrl = (url: string) => url.replace(/^\w+:\/\/|[?#].*/g, '').split('/');
  const prefixLength = getCommonPrefixLength(
    graphNodes.flatMap(([, url, , , isInternal]) => (isInternal ? [splitUrl(url).slice(0, -1)] : [])),
  );
  for (const graphNode of graphNodes) {
    const [, url, , , isInternal] = graphNode;
    const segments = splitUrl(url);
    const [topSegment = '/', ...subSegments] = isInternal
      ? segments.slice(prefixLength, -1)
      : ['Other sites', ...segments.slice(0, 1)];
    let parent = root;
    for (const name of [topSegment, subSegments.join('/')]) {
      const path = `${parent.path}${name}/`;
      let directory = directoriesByPath.get(path);
      if (!directory) {
        directory = { name, path, children: [] };
        directoriesByPath.set(path, directory);
        parent.children.push(directory);
      }
      parent = directory;
    }
    parent.children.push({ name: '', path: '', children: [], graphNode });
  }
  return { ...root, children: root.children.map(collapseSingleChild) };
}

/** Returns the number of leading segments that all paths share. */
function getCommonPrefixLength([firstPath = [], ...otherPaths]: string[][]): number {
  const mismatchIndex = firstPath.findIndex((segment, index) => otherPaths.some((path) => path[index] !== segment));
  return mismatchIndex < 0 ? firstPath.length : mismatchIndex;
}

function collapseSingleChild(directory: TreeNode): TreeNode {
  const [child, secondChild] = directory.children;
  if (!child || secondChild) return directory;
  const name = child.name ? `${directory.name}/${child.name}` : directory.name;
  return { ...directory, name, children: child.children };
}

function createEdges(nodes: Map<number, UrlNode>, links: Graph['links']) {
  return links.flatMap(([sourceId, baseId, offsets]) => {
    const source = nodes.get(sourceId);
    return offsets.flatMap((offset) => {
      const target = nodes.get(baseId + offset);
      return source && target && source !== target ? { source, target, weight: 0 } : [];
    });
  });
}

/** Merges `edges` by pair of directories, and returns the `MAX_BUNDLED_EDGES` pairs with the most links. */
function bundleEdges(edges: { source: UrlNode; target: UrlNode }[], nodeCount: number): Edge[] {
  const bundlesBySource = new Map<Circle, Map<Circle, Edge>>();
  for (const edge of edges) {
    const [source, target] = [edge.source.parent, edge.target.parent];
    // A URL that most pages link to is site navigation, which does not show how directories are related.
    if (source === target || edge.target.inLinkCount > nodeCount / 2) continue;
    const bundlesByTarget = bundlesBySource.get(source) ?? new Map<Circle, Edge>();
    bundlesByTarget.set(target, { source, target, weight: (bundlesByTarget.get(target)?.weight ?? 0) + 1 });
    bundlesBySource.set(source, bundlesByTarget);
  }
  const bundles = [...bundlesBySource.values()]
    .flatMap((bundlesByTarget) => [...bundlesByTarget.values()])
    .sort((a, b) => b.weight - a.weight);
  const maxWeight = bundles[0]?.weight ?? 1;
  return bundles.slice(0, MAX_BUNDLED_EDGES).map((bundle) => ({ ...bundle, weight: bundle.weight / maxWeight }));
}

/** Returns the last path segment of `url` with its query, or the host of a home page. */
export function getShortName(url: string): string {
  return /[^/?]+\/?(?:\?.*)?$/.exec(url.slice(-200))?.[0] ?? url;
}
