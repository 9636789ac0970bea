import { select } from 'd3-selection';
import { zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import { isProblemVerdict } from '../../model/problem.js';
import { coversPoint, type Label } from './labels.js';
import type { Circle, Layout, UrlNode } from './layout.js';
import { clampNodeRadius, type NodeSelection, renderGraph } from './renderer.js';

const HIT_TOLERANCE_PX = 7;
/** About the radius of a fingertip. */
const PROBLEM_HIT_TOLERANCE_PX = 20;
/** A node with at least this radius is easy to aim at, so a point inside it never selects a nearby problem. */
const LARGE_NODE_RADIUS_PX = 8;
const MARGIN_PX = 36;

/** Handles panning, zooming and resizing of a canvas, and redraws the graph after each. */
export class GraphViewport {
  readonly #canvas: HTMLCanvasElement;
  readonly #zoom = zoom<HTMLCanvasElement, unknown>().scaleExtent([0.02, 40]);
  readonly #resizeObserver = new ResizeObserver(() => this.#applyFit());
  readonly #darkModeQuery = matchMedia('(prefers-color-scheme: dark)');
  #layout: Layout | undefined;
  #selection: NodeSelection | undefined;
  #highlightedNode: UrlNode | undefined;
  #labels: Label[] = [];
  /** The region that fills the canvas. Undefined once the user pans or zooms. */
  #fitTarget: Circle | 'all' | undefined = 'all';
  #animationFrameId = 0;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    this.#zoom.clickDistance(4).on('zoom', ({ sourceEvent }) => {
      if (sourceEvent) this.#fitTarget = undefined;
      this.#scheduleRender();
    });
    select(canvas).call(this.#zoom).on('dblclick.zoom', null);
    this.#resizeObserver.observe(canvas);
    this.#darkModeQuery.onchange = () => this.#scheduleRender();
  }

  setScene(layout: Layout, selection: NodeSelection | undefined): void {
    this.#layout = layout;
    this.#selection = selection;
    this.#applyFit();
  }

  fitTo(target: Circle | 'all'): void {
    this.#fitTarget = target;
    this.#applyFit();
  }

  zoomBy(factor: number): void {
    this.#fitTarget = undefined;
    this.#zoom.scaleBy(select(this.#canvas), factor);
  }

  /** Marks `node`, and pans to it if it is outside the canvas. */
  highlightNode(node: UrlNode | undefined): void {
    this.#highlightedNode = node;
    if (node) {
      const [x, y] = zoomTransform(this.#canvas).apply([node.x, node.y]);
      if (x < 0 || y < 0 || x > this.#canvas.clientWidth || y > this.#canvas.clientHeight) {
        this.#fitTarget = undefined;
        this.#zoom.translateTo(select(this.#canvas), node.x, node.y);
      }
    }
    this.#scheduleRender();
  }

  /** Returns the node that a click at a point in canvas pixels selects. A nearby problem wins over a nearer node. */
  findNode(x: number, y: number): UrlNode | undefined {
    const transform = zoomTransform(this.#canvas);
    function findNearest(nodes: Iterable<UrlNode> = [], tolerancePx = 0): UrlNode | undefined {
      let [nearestNode, minDistance]: [UrlNode | undefined, number] = [undefined, tolerancePx];
      for (const node of nodes) {
        const centerDistance = Math.hypot(transform.applyX(node.x) - x, transform.applyY(node.y) - y);
        const distance = centerDistance - clampNodeRadius(node.r * transform.k, 0);
        if (distance < minDistance) [nearestNode, minDistance] = [node, distance];
      }
      return nearestNode;
    }
    const hitNode = findNearest(this.#layout?.nodes.values());
    if (hitNode && (isProblemVerdict(hitNode.verdict) || hitNode.r * transform.k >= LARGE_NODE_RADIUS_PX))
      return hitNode;
    const labeledNode = this.#labels.find((label) => coversPoint(label, { x, y }))?.node;
    if (labeledNode && isProblemVerdict(labeledNode.verdict)) return labeledNode;
    return (
      findNearest(this.#layout?.problems, PROBLEM_HIT_TOLERANCE_PX) ??
      findNearest(this.#layout?.nodes.values(), HIT_TOLERANCE_PX) ??
      labeledNode
    );
  }

  close(): void {
    this.#resizeObserver.disconnect();
    this.#darkModeQuery.onchange = null;
    cancelAnimationFrame(this.#animationFrameId);
  }

  #applyFit(): void {
    const target = this.#fitTarget;
    const circles = (target === 'all' ? this.#layout?.directories : target && [target]) ?? [];
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    if (circles.length > 0) {
      const [xExtent, yExtent] = [getExtent(circles, 'x'), getExtent(circles, 'y')];
      const fitScale = Math.min((width - MARGIN_PX) / xExtent.length, (height - MARGIN_PX) / yExtent.length);
      const transform = zoomIdentity
        .translate(width / 2, height / 2)
        .scale(Math.max(0.01, fitScale))
        .translate(-xExtent.center, -yExtent.center);
      this.#zoom.transform(select(this.#canvas), transform);
    }
    this.#scheduleRender();
  }

  #scheduleRender(): void {
    cancelAnimationFrame(this.#animationFrameId);
    this.#animationFrameId = requestAnimationFrame(() => {
      const layout = this.#layout;
      if (!layout) return;
      this.#labels = renderGraph(this.#canvas, {
        layout,
        selection: this.#selection,
        highlightedNode: this.#highlightedNode && layout.nodes.get(this.#highlightedNode.id),
        transform: zoomTransform(this.#canvas),
      });
    });
  }
}

function getExtent(circles: Circle[], axis: 'x' | 'y'): { center: number; length: number } {
  const start = circles.reduce((min, circle) => Math.min(min, circle[axis] - circle.r), Infinity);
  const end = circles.reduce((max, circle) => Math.max(max, circle[axis] + circle.r), -Infinity);
  return { center: (start + end) / 2, length: end - start };
}
