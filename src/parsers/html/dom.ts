import { type Document, type Element, hasChildren, isTag, type ParentNode } from 'domhandler';
import { html, Parser, Token } from 'parse5';
import type { Htmlparser2TreeAdapterMap } from 'parse5-htmlparser2-tree-adapter';
import { DomTokenizer } from './dom-tokenizer.js';
import { type CompactTreeAdapter, createCompactTreeAdapter } from './tree-adapter.js';

/** Chromium's limit. Deeper elements become siblings, which bounds recursion and the parser's work for each tag. */
const MAX_DEPTH = 512;
/** The parser reopens every unclosed formatting element in each new block, so their number multiplies the node count. */
const MAX_FORMATTING_ELEMENTS = 64;
/** About 350 MB of heap. The rest of a page with more nodes is not parsed. */
const MAX_NODES = 2_000_000;
const MIN_CHUNK_LENGTH = 65_536;
/** A smaller tree is not worth pruning. */
const MIN_PRUNED_NODES = 20_000;

/** Returns true if the caller may need `element` and its content. */
type ElementFilter = (element: Element) => boolean;

/** The part of a page that a caller reads. */
export interface NeededElements {
  isNeeded: ElementFilter;
  /** No tag that starts after this offset creates a needed element, or is an `html`, `body` or `frameset` tag. */
  lastTagOffset: number;
}

/**
 * Parses `text` as a browser without scripts does, in linear time and bounded memory. With `needed`, the tree may
 * lack the nodes that neither contain a needed element nor lie within one.
 */
export function parseDocument(text: string, needed?: NeededElements): Document {
  const treeAdapter = createCompactTreeAdapter();
  const parser = new BoundedParser(treeAdapter, needed);
  const tokenizer = new DomTokenizer(parser);
  parser.tokenizer = tokenizer;
  let pruneThreshold = MIN_PRUNED_NODES;
  let offset = 0;
  do {
    // Chunks grow with the offset, so that flattening one long token repeatedly takes linear time.
    const end = offset + Math.max(MIN_CHUNK_LENGTH, offset >> 5);
    tokenizer.write(text.slice(offset, end), end >= text.length);
    if (text.length <= MIN_CHUNK_LENGTH) break;
    tokenizer.flattenPendingToken();
    treeAdapter.flattenTextNodes();
    offset = end;
    if (needed && treeAdapter.nodeCount > pruneThreshold) {
      const { items, stackTop } = parser.openElements;
      const openNodes = new Set([...items.slice(0, stackTop + 1), parser.headElement]);
      treeAdapter.nodeCount = pruneChildren(parser.document, needed.isNeeded, openNodes);
      pruneThreshold = 2 * treeAdapter.nodeCount + MIN_PRUNED_NODES;
    }
  } while (offset < text.length && !parser.isStoppedEarly);
  return parser.document;
}

/** Removes the closed subtrees of `parent` that have no needed element. Returns the number of remaining descendants. */
function pruneChildren(parent: ParentNode, isNeeded: ElementFilter, openNodes: Set<ParentNode | null>): number {
  let nodeCount = 0;
  parent.children = parent.children.filter((child) => {
    if (!hasChildren(child)) return false;
    const isMatch = isTag(child) && isNeeded(child);
    const descendantCount = isMatch ? countDescendants(child) : pruneChildren(child, isNeeded, openNodes);
    // The only child of a `template` is the fragment that the parser appends to.
    const isKept = isMatch || descendantCount > 0 || openNodes.has(isTag(child) ? child : parent);
    if (isKept) nodeCount += 1 + descendantCount;
    return isKept;
  });
  parent.children.forEach((child, index, children) => {
    child.prev = children[index - 1] ?? null;
    child.next = children[index + 1] ?? null;
  });
  return nodeCount;
}

function countDescendants(parent: ParentNode): number {
  return parent.children.reduce((count, child) => count + 1 + (hasChildren(child) ? countDescendants(child) : 0), 0);
}

class BoundedParser extends Parser<Htmlparser2TreeAdapterMap> {
  /** True once parsing has stopped at `MAX_NODES`, or because the needed elements are complete. */
  isStoppedEarly = false;
  /** The number of start tags that end after `NeededElements.lastTagOffset`. */
  private trailingTagCount = 0;
  /** How many elements of each name were closed at `MAX_DEPTH` and have yet to reach their own end tag. */
  private readonly closedEarlyCounts = new Map<string, number>();

  constructor(
    private readonly compactAdapter: CompactTreeAdapter,
    private readonly needed: NeededElements | undefined,
  ) {
    super({ treeAdapter: compactAdapter, scriptingEnabled: false });
  }

  override onStartTag(token: Token.TagToken): void {
    if (this.compactAdapter.nodeCount > MAX_NODES || this.areNeededElementsComplete()) {
      this.isStoppedEarly = true;
      this.tokenizer.pause();
      return;
    }
    const { entries } = this.activeFormattingElements;
    if (entries.length > MAX_FORMATTING_ELEMENTS) entries.length = MAX_FORMATTING_ELEMENTS;
    if (this.depth >= MAX_DEPTH) this.closeCurrentElement();
    else if (this.depth < MAX_DEPTH - 1 && this.closedEarlyCounts.size > 0) this.closedEarlyCounts.clear();
    super.onStartTag(token);
  }

  override onEndTag(token: Token.TagToken): void {
    const count = this.depth >= MAX_DEPTH - 1 ? (this.closedEarlyCounts.get(token.tagName) ?? 0) : 0;
    const closesDeepestElement = this.depth >= MAX_DEPTH && this.currentTagName === token.tagName;
    if (count > 0 && !closesDeepestElement) this.closedEarlyCounts.set(token.tagName, count - 1);
    else super.onEndTag(token);
  }

  /** Call it before each start tag. Returns true if the rest of the page cannot affect a needed element or its ancestors. */
  private areNeededElementsComplete(): boolean {
    if (!this.needed || this.tokenizer.preprocessor.offset <= this.needed.lastTagOffset) return false;
    // The first such tag may have started before the offset. Testing at powers of two bounds the cost.
    const count = ++this.trailingTagCount;
    if (count < 2 || (count & (count - 1)) !== 0) return false;
    const { items, stackTop, tagIDs } = this.openElements;
    // Before the body, `head` can be reopened. An unclosed formatting element can be cloned, and can adopt closed elements.
    if (stackTop < 1 || tagIDs[1] !== html.TAG_ID.BODY) return false;
    if (this.activeFormattingElements.entries.some((entry) => 'element' in entry)) return false;
    // An element such as `form` can leave the stack while its descendants are still open.
    const openNodes = new Set(items.slice(0, stackTop + 1));
    for (const node of openNodes) {
      if (isTag(node) && this.needed.isNeeded(node)) return false;
      if (node.parent) openNodes.add(node.parent);
    }
    return true;
  }

  private get depth(): number {
    return this.openElements.stackTop + 1;
  }

  private get currentTagName(): string {
    const { current } = this.openElements;
    return current && isTag(current) ? current.name.toLowerCase() : '';
  }

  private closeCurrentElement(): void {
    const tagName = this.currentTagName;
    this.closedEarlyCounts.set(tagName, (this.closedEarlyCounts.get(tagName) ?? 0) + 1);
    super.onEndTag({
      type: Token.TokenType.END_TAG,
      tagName,
      tagID: html.getTagID(tagName),
      selfClosing: false,
      ackSelfClosing: false,
      attrs: [],
      location: null,
    });
  }
}
