import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { type Graph, type GraphNode, type LinkedUrl, type RowDetail, VERDICT_ORDER } from '../../model/views.js';
import { formatCount, formatNumber } from '../../util/format.js';
import { GraphProblems } from '../components/graph-problems.js';
import { Icon } from '../components/icon.js';
import { Badge, EmptyState, Notice, UrlText } from '../components/primitives.js';
import type { RunViewModel } from '../data/data-source.js';
import { computeLayout, type Layout, type UrlNode } from '../graph/layout.js';
import type { NodeSelection } from '../graph/renderer.js';
import { GraphViewport } from '../graph/viewport.js';
import { useQuery } from '../hooks/use-query.js';
import { formatLabel } from '../labels.js';
import { getRowHref, useRoute } from '../routing.js';

/** The layout of a running crawl is recomputed only at this interval, so that it stays readable. */
const REVISIONS_PER_LAYOUT = 5;
const MAX_LISTED_DIRECTORIES = 300;
const ZOOM_FACTOR = 1.6;

/** The link graph of a crawl, grouped by directory. */
export function GraphView({ run: { dataSource, revision, isRunning } }: { run: RunViewModel }) {
  const { row: id, url } = useRoute();
  const layoutRevision = isRunning ? Math.floor(revision / REVISIONS_PER_LAYOUT) : -1;
  const { value: graph, error } = useQuery(dataSource.getGraph, '', layoutRevision);
  const { value: selectedRow } = useQuery(
    async () => (id || url ? dataSource.getRow({ id, url }) : undefined),
    `${id} ${url}`,
    layoutRevision,
  );
  if (error) return <Notice tone="broken">{error}</Notice>;
  if (!graph) return <EmptyState title="Drawing the site…" />;
  if (graph.nodes.length === 0) {
    return <EmptyState title="Nothing to draw">No URL of the site has been discovered.</EmptyState>;
  }
  return <GraphCanvas graph={graph} selectedRow={selectedRow} />;
}

function GraphCanvas({ graph, selectedRow }: { graph: Graph; selectedRow: RowDetail | undefined }) {
  const externalCount = graph.nodes.filter((node) => !isInternalNode(node)).length;
  const [isExternalChecked, setIsExternalChecked] = useState(externalCount <= graph.nodes.length / 2);
  const showsExternal = isExternalChecked || selectedRow?.row.internal === false;
  const layout = useMemo(
    () => computeLayout(showsExternal ? graph.nodes : graph.nodes.filter(isInternalNode), graph.links),
    [graph, showsExternal],
  );
  const [hoveredNode, setHoveredNode] = useState<UrlNode>();
  const canvasRef = useRef<HTMLCanvasElement>(null);
  const [viewport, setViewport] = useState<GraphViewport>();
  useEffect(() => {
    const newViewport = canvasRef.current ? new GraphViewport(canvasRef.current) : undefined;
    setViewport(newViewport);
    return () => newViewport?.close();
  }, []);
  useEffect(() => viewport?.setScene(layout, getNodeSelection(layout, selectedRow)), [viewport, layout, selectedRow]);

  const directories = layout.directories.slice(0, MAX_LISTED_DIRECTORIES);
  const fitDirectory = (path: string) =>
    viewport?.fitTo(directories.find((directory) => directory.path === path) ?? 'all');
  const findNode = (event: MouseEvent) => viewport?.findNode(event.offsetX, event.offsetY);
  const nodeCountText = formatCount(layout.nodes.size, 'URL');
  const legendVerdicts = VERDICT_ORDER.filter(
    (verdict) => verdict !== 'ok' && graph.nodes.some(([, , nodeVerdict]) => nodeVerdict === verdict),
  );
  const edgeLabel = layout.isBundled ? 'Busiest links between directories' : 'Links';
  return (
    <div class="card graph">
      <div class="graph-toolbar">
        <select aria-label="Go to directory" onChange={(event) => fitDirectory(event.currentTarget.value)}>
          <option value="">All directories</option>
          {directories
            .toSorted((a, b) => (a.path < b.path ? -1 : 1))
            .map(({ path, urlCount }) => (
              <option key={path} value={path}>
                {path === '//' ? '/' : path} ({formatNumber(urlCount)})
              </option>
            ))}
        </select>
        {externalCount > 0 && (
          <label>
            <input type="checkbox" checked={showsExternal} onChange={() => setIsExternalChecked(!showsExternal)} />
            Problems on other sites ({formatNumber(externalCount)})
          </label>
        )}
      </div>
      <div class="graph-area">
        <canvas
          ref={canvasRef}
          class={hoveredNode && 'clickable'}
          role="img"
          aria-label={`${nodeCountText} by directory. The Results view has them as a table.`}
          onPointerMove={(event) => setHoveredNode(findNode(event))}
          onPointerLeave={() => setHoveredNode(undefined)}
          onClick={(event) => location.assign(getRowHref(findNode(event) ?? {}))}
        />
        <div class="zoom">
          <button type="button" class="button" aria-label="Zoom in" onClick={() => viewport?.zoomBy(ZOOM_FACTOR)}>
            <Icon name="plus" />
          </button>
          <button type="button" class="button" aria-label="Zoom out" onClick={() => viewport?.zoomBy(1 / ZOOM_FACTOR)}>
            <Icon name="minus" />
          </button>
          <button type="button" class="button" aria-label="Show everything" onClick={() => viewport?.fitTo('all')}>
            <Icon name="fit" />
          </button>
        </div>
        {hoveredNode && (
          <p class="card tooltip">
            <Badge value={hoveredNode.verdict} /> <UrlText url={hoveredNode.url} />
          </p>
        )}
      </div>
      <GraphProblems
        problems={layout.problems}
        selectedId={selectedRow?.row.id}
        onHighlight={(node) => {
          setHoveredNode(node);
          viewport?.highlightNode(node);
        }}
      />
      <p class="table-footer legend">
        <span data-tone="node">Works</span>
        {legendVerdicts.map((verdict) => (
          <span key={verdict} data-tone={verdict}>
            {formatLabel(verdict)}
          </span>
        ))}
        <span class="legend-line">{selectedRow ? 'In links' : edgeLabel}</span>
        {selectedRow && <span class="legend-line outgoing">Out links</span>}
        <i>
          {nodeCountText}
          {graph.total > graph.nodes.length && ` of ${formatNumber(graph.total)}`}. Click one to see its links.
        </i>
      </p>
    </div>
  );
}

function isInternalNode([, , , , isInternal]: GraphNode): boolean {
  return isInternal;
}

function getNodeSelection({ nodes }: Layout, selectedRow: RowDetail | undefined): NodeSelection | undefined {
  const node = selectedRow && nodes.get(selectedRow.row.id);
  const findNodes = (links: LinkedUrl[]) => links.flatMap(({ id }) => nodes.get(id) ?? []);
  return node && { node, sources: findNodes(selectedRow.linked_from), targets: findNodes(selectedRow.links_to) };
}
