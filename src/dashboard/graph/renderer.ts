import { isProblemVerdict } from '../../model/problem.js';
import { VERDICT_ORDER } from '../../model/views.js';
import { type Label, LabelPlacer } from './labels.js';
import { type Circle, type Edge, getShortName, type Layout, type UrlNode } from './layout.js';

/** The selected node, with the nodes that link to it and those that it links to. */
export interface NodeSelection {
  node: UrlNode;
  sources: UrlNode[];
  targets: UrlNode[];
}

export interface Scene {
  layout: Layout;
  selection: NodeSelection | undefined;
  /** The node whose link in the list of problems has the focus or the pointer. */
  highlightedNode: UrlNode | undefined;
  /** Maps layout coordinates to canvas pixels: scale by `k`, then translate by `x` and `y`. */
  transform: { k: number; x: number; y: number };
}

const MIN_ARC_RADIUS_PX = 1.3;
const MAX_NODE_RADIUS_PX = 14;
/** Keeps a problem visible at any zoom level. */
const MIN_PROBLEM_RADIUS_PX = 2.2;
const MIN_LABELED_DIRECTORY_RADIUS_PX = 16;
/** The threshold is lower when there are at most `SMALL_NODE_COUNT` nodes to label. */
const MIN_LABELED_NODE_RADIUS_PX = 15;
const SMALL_NODE_COUNT = 40;
const MAX_NODE_LABELS = 150;
/** This many problems are labelled before the directories. */
const PRIORITY_PROBLEM_COUNT = 10;
const MAX_PROBLEM_LABEL_ATTEMPTS = 300;
const MAX_OBSTACLES = 2000;
/** Problems get one label for this much of the canvas, so that labels never hide the graph. */
const AREA_PER_PROBLEM_LABEL_PX = 12_000;

/**
 * Draws `scene` on a 2D canvas, so WebGL is not required, and returns the labels that it drew. The colours come from
 * CSS custom properties.
 */
export function renderGraph(canvas: HTMLCanvasElement, scene: Scene): Label[] {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext('2d');
  if (!context) return [];
  context.scale(devicePixelRatio, devicePixelRatio);
  return new FrameRenderer(context, scene, { width, height }).drawFrame();
}

class FrameRenderer {
  readonly #context: CanvasRenderingContext2D;
  readonly #scene: Scene;
  readonly #size: { width: number; height: number };
  readonly #style: CSSStyleDeclaration;
  readonly #labelPlacer: LabelPlacer;

  constructor(context: CanvasRenderingContext2D, scene: Scene, size: { width: number; height: number }) {
    this.#context = context;
    this.#scene = scene;
    this.#size = size;
    this.#style = getComputedStyle(context.canvas);
    this.#labelPlacer = new LabelPlacer(context, size, this.#style.fontFamily);
  }

  drawFrame(): Label[] {
    const context = this.#context;
    const { layout, selection, highlightedNode } = this.#scene;
    context.fillStyle = this.#getColor('directory');
    for (const directory of layout.directories) this.#fillCircle(this.#project(directory));

    const allNodes = [...layout.nodes.values()];
    context.globalAlpha = selection ? 0.3 : 1;
    this.#drawNodes(allNodes, 0.7);

    const activeNodes = selection ? [selection.node, ...selection.sources, ...selection.targets] : allNodes;
    if (selection) this.#drawSelection(selection, activeNodes);
    else this.#drawEdges(layout.edges);
    if (!selection) this.#drawNodes(layout.problems, 0);
    if (highlightedNode) this.#drawRingedNode(highlightedNode);

    Object.assign(context, { textAlign: 'center', textBaseline: 'middle', lineJoin: 'round', lineWidth: 3.5 });
    context.strokeStyle = this.#getColor('surface');
    // The order is the priority, because a label that would overlap an earlier one is skipped.
    for (const node of new Set([highlightedNode, selection?.node])) if (node) this.#drawNodeLabel(node);
    const problems = selection ? activeNodes.filter(({ verdict }) => isProblemVerdict(verdict)) : layout.problems;
    this.#drawProblemLabels(problems, PRIORITY_PROBLEM_COUNT);
    this.#drawDirectoryLabels();
    this.#drawProblemLabels(problems, MAX_PROBLEM_LABEL_ATTEMPTS);
    this.#drawLargeNodeLabels(activeNodes);
    return this.#labelPlacer.labels;
  }

  /** Draws the worst verdict last, so that it is on top. */
  #drawNodes(nodes: UrlNode[], minRadiusPx: number): void {
    for (const verdict of VERDICT_ORDER.toReversed()) {
      const minRadius = isProblemVerdict(verdict) ? MIN_PROBLEM_RADIUS_PX : minRadiusPx;
      this.#context.fillStyle = this.#getColor(verdict === 'ok' ? 'node' : verdict);
      for (const node of nodes) {
        if (node.verdict !== verdict) continue;
        const circle = this.#project(node);
        this.#fillCircle({ ...circle, r: clampNodeRadius(circle.r, minRadius) });
      }
    }
  }

  #drawEdges(edges: Edge[]): void {
    const context = this.#context;
    context.strokeStyle = this.#getColor('accent');
    for (const { source, target, weight } of edges) {
      context.globalAlpha = 0.16 + 0.3 * weight;
      context.lineWidth = 1 + 3 * weight;
      this.#strokeCurve(source, target);
    }
    context.globalAlpha = 1;
  }

  #drawSelection({ node, sources, targets }: NodeSelection, activeNodes: UrlNode[]): void {
    const context = this.#context;
    context.lineWidth = 1;
    context.strokeStyle = this.#getColor('accent');
    context.globalAlpha = Math.max(0.04, Math.min(0.7, 5 / Math.sqrt(activeNodes.length)));
    for (const source of sources) this.#strokeCurve(source, node);
    context.strokeStyle = this.#getColor('outgoing');
    context.globalAlpha = Math.min(0.7, 5 / Math.sqrt(targets.length));
    for (const target of targets) this.#strokeCurve(node, target);
    context.globalAlpha = 1;
    this.#drawNodes(activeNodes, 1.2);
    this.#drawRingedNode(node);
  }

  #drawRingedNode(node: UrlNode): void {
    const circle = this.#project(node);
    this.#context.fillStyle = this.#getColor('text');
    this.#fillCircle({ ...circle, r: clampNodeRadius(circle.r, 5) + 2.5 });
    this.#drawNodes([{ ...node, r: Math.max(5 / this.#scene.transform.k, node.r) }], 0);
  }

  #drawDirectoryLabels(): void {
    this.#context.fillStyle = this.#getColor('text');
    for (const directory of this.#scene.layout.directories) {
      const circle = this.#project(directory);
      const isTopLevel = directory.depth === 1;
      if (circle.r <= MIN_LABELED_DIRECTORY_RADIUS_PX * (isTopLevel ? 1 : 2) || !this.#isVisible(circle)) continue;
      const labelCircle = { ...circle, r: circle.r + (isTopLevel ? 3 : -2) };
      this.#labelPlacer.drawOnEdge(directory.name, labelCircle, isTopLevel ? '600 12px' : '11px');
    }
  }

  /** No label covers a problem, so a dense cluster of them is labelled only at its edge until it is zoomed. */
  #drawProblemLabels(problems: UrlNode[], maxAttempts: number): void {
    const visibleProblems = problems.filter((node) => this.#isVisible(this.#project(node)));
    const obstacles = visibleProblems.slice(0, MAX_OBSTACLES).map((node) => this.#project(node));
    let remainingCount = (this.#size.width * this.#size.height) / AREA_PER_PROBLEM_LABEL_PX;
    for (const node of visibleProblems.slice(0, maxAttempts)) {
      if (this.#drawNodeLabel(node, obstacles) && --remainingCount <= 0) break;
    }
  }

  #drawLargeNodeLabels(nodes: UrlNode[]): void {
    const minRadius = MIN_LABELED_NODE_RADIUS_PX / (nodes.length <= SMALL_NODE_COUNT ? 2.5 : 1);
    const largeNodes = nodes
      .filter((node) => node.r * this.#scene.transform.k > minRadius && this.#isVisible(this.#project(node)))
      .slice(0, MAX_NODE_LABELS);
    const obstacles = largeNodes.map((node) => this.#project(node));
    for (const node of largeNodes) this.#drawNodeLabel(node, obstacles);
  }

  /** Returns false if there is no space for the label. */
  #drawNodeLabel(node: UrlNode, obstacles: Circle[] = []): boolean {
    const circle = this.#project(node);
    const isProblem = isProblemVerdict(node.verdict);
    this.#context.fillStyle = this.#getColor(isProblem ? node.verdict : 'muted');
    const drawnCircle = { ...circle, r: clampNodeRadius(circle.r, 4) };
    return this.#labelPlacer.drawBeside(
      getShortName(node.url),
      node,
      drawnCircle,
      isProblem ? '600 11px' : '11px',
      obstacles,
    );
  }

  /** `circle` is in canvas pixels. */
  #fillCircle(circle: Circle): void {
    if (!this.#isVisible(circle)) return;
    const context = this.#context;
    const { x, y, r } = circle;
    if (r < MIN_ARC_RADIUS_PX) {
      // At this size a square looks the same as a circle, and is far faster to draw.
      context.fillRect(x - r * 0.9, y - r * 0.9, r * 1.8, r * 1.8);
      return;
    }
    context.beginPath();
    context.arc(x, y, r, 0, 2 * Math.PI);
    context.fill();
  }

  /** `source` and `target` are in layout coordinates. */
  #strokeCurve(source: Circle, target: Circle): void {
    const context = this.#context;
    const [a, b] = [this.#project(source), this.#project(target)];
    context.beginPath();
    context.moveTo(a.x, a.y);
    context.quadraticCurveTo((a.x + b.x) / 2 + (b.y - a.y) / 8, (a.y + b.y) / 2 - (b.x - a.x) / 8, b.x, b.y);
    context.stroke();
  }

  /** Converts `circle` from layout coordinates to canvas pixels. */
  #project(circle: Circle): Circle {
    const { k, x, y } = this.#scene.transform;
    return { x: circle.x * k + x, y: circle.y * k + y, r: circle.r * k };
  }

  #isVisible({ x, y, r }: Circle): boolean {
    return x > -r && y > -r && x < this.#size.width + r && y < this.#size.height + r;
  }

  #getColor(name: string): string {
    return this.#style.getPropertyValue(`--${name}`);
  }
}

/** Returns the radius at which a node is drawn, in canvas pixels. */
export function clampNodeRadius(radiusPx: number, minRadiusPx: number): number {
  return Math.min(MAX_NODE_RADIUS_PX, Math.max(radiusPx, minRadiusPx));
}
