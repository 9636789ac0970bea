import type { Circle, UrlNode } from './layout.js';

/** A label that was drawn. `x` and `y` are its centre, in canvas pixels. */
export interface Label {
  x: number;
  y: number;
  halfWidth: number;
  node: UrlNode | undefined;
}

const LABEL_HEIGHT_PX = 15;
const PADDING_PX = 3;
const MAX_LABEL_LENGTH = 28;

/** Draws the labels of one frame in the context's current colours, skipping any that would overlap an earlier one. */
export class LabelPlacer {
  readonly labels: Label[] = [];
  readonly #context: CanvasRenderingContext2D;
  readonly #size: { width: number; height: number };
  readonly #fontFamily: string;

  constructor(context: CanvasRenderingContext2D, size: { width: number; height: number }, fontFamily: string) {
    this.#context = context;
    this.#size = size;
    this.#fontFamily = fontFamily;
  }

  /** Draws `name` at the top of `circle`, which is in canvas pixels. */
  drawOnEdge(name: string, { x, y, r }: Circle, fontStyle: string): void {
    const { text, halfWidth } = this.#measureText(name, fontStyle);
    this.#drawIfFree(text, { x, y: y - r, halfWidth, node: undefined });
  }

  /**
   * Draws `name` on the first side of `circle` where it covers none of `obstacles`, all in canvas pixels.
   * Returns whether `node` has a label.
   */
  drawBeside(name: string, node: UrlNode, { x, y, r }: Circle, fontStyle: string, obstacles: Circle[]): boolean {
    if (this.labels.some((label) => label.node === node)) return true;
    const { text, halfWidth } = this.#measureText(name, fontStyle);
    const [xOffset, yOffset] = [r + PADDING_PX + halfWidth, r + PADDING_PX + LABEL_HEIGHT_PX / 2];
    const centers = [
      { x, y: y + yOffset },
      { x, y: y - yOffset },
      { x: x + xOffset, y },
      { x: x - xOffset, y },
    ];
    return centers.some((center) => this.#drawIfFree(text, { ...center, halfWidth, node }, obstacles));
  }

  #measureText(name: string, fontStyle: string): { text: string; halfWidth: number } {
    const text = elideMiddle(name);
    this.#context.font = `${fontStyle} ${this.#fontFamily}`;
    return { text, halfWidth: this.#context.measureText(text).width / 2 + PADDING_PX };
  }

  /** A label that would cross the left or right edge of the canvas is moved inside it. */
  #drawIfFree(text: string, label: Label, obstacles: Circle[] = []): boolean {
    const { y, halfWidth } = label;
    const x = Math.max(halfWidth, Math.min(label.x, this.#size.width - halfWidth));
    const isOverlapping = this.labels.some(
      (other) => Math.abs(other.y - y) < LABEL_HEIGHT_PX && Math.abs(other.x - x) < other.halfWidth + halfWidth,
    );
    if (isOverlapping || y < 0 || y > this.#size.height) return false;
    const placedLabel = { ...label, x };
    if (obstacles.some((obstacle) => coversPoint(placedLabel, obstacle))) return false;
    this.labels.push(placedLabel);
    this.#context.strokeText(text, x, y);
    this.#context.fillText(text, x, y);
    return true;
  }
}

/** Whether `label` covers `point`, which is in canvas pixels. */
export function coversPoint({ x, y, halfWidth }: Label, point: { x: number; y: number }): boolean {
  return Math.abs(point.x - x) < halfWidth && Math.abs(point.y - y) < LABEL_HEIGHT_PX / 2;
}

/** Shortens `name` to `MAX_LABEL_LENGTH` characters. Both ends are kept, since similar names often differ at the end. */
export function elideMiddle(name: string): string {
  const characters = [...name];
  if (characters.length <= MAX_LABEL_LENGTH) return name;
  const endLength = MAX_LABEL_LENGTH / 2;
  return `${characters.slice(0, endLength - 1).join('')}…${characters.slice(-endLength).join('')}`;
}
