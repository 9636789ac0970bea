import { Element, isText, type Text } from 'domhandler';
import type { TreeAdapter } from 'parse5';
import { adapter, type Htmlparser2TreeAdapterMap } from 'parse5-htmlparser2-tree-adapter';

export interface CompactTreeAdapter extends TreeAdapter<Htmlparser2TreeAdapterMap> {
  /** Incremented for each new element, text or comment node. */
  nodeCount: number;
  /** Flattens the text nodes that have grown since the previous call. */
  flattenTextNodes(): void;
}

/** V8 copies the parts of a shorter string. */
const MIN_ROPE_LENGTH = 13;

/** Returns `text` as one contiguous string. V8 stores a string built with `+=` as a rope of up to 32 bytes a character. */
export function flattenString(text: string): string {
  // Running any regular expression flattens its subject in place.
  if (text.length >= MIN_ROPE_LENGTH) /^/.test(text);
  return text;
}

/** Creates a parse5 tree adapter that builds the same nodes as cheerio's in less memory. */
export function createCompactTreeAdapter(): CompactTreeAdapter {
  const grownTextNodes: Text[] = [];
  const compactAdapter: CompactTreeAdapter = {
    ...adapter,
    nodeCount: 0,
    flattenTextNodes() {
      for (const node of grownTextNodes.splice(0)) flattenString(node.data);
    },
    createElement(tagName, namespace, attributes) {
      compactAdapter.nodeCount++;
      for (const { value } of attributes) flattenString(value);
      if (attributes.some((attribute) => attribute.namespace))
        return adapter.createElement(tagName, namespace, attributes);
      // The default adapter allocates three hash tables for each element.
      const element = new Element(tagName, {}, []);
      element.namespace = namespace;
      for (const { name, value } of attributes) element.attribs[name] = value;
      return element;
    },
    createCommentNode(data) {
      compactAdapter.nodeCount++;
      return adapter.createCommentNode(flattenString(data));
    },
    adoptAttributes(element, attributes) {
      for (const { name, value } of attributes) element.attribs[name] ??= value;
    },
    insertText(parent, text) {
      const childCount = parent.children.length;
      adapter.insertText(parent, text);
      compactAdapter.nodeCount += parent.children.length - childCount;
      const node = parent.children.at(-1);
      if (node && isText(node) && node !== grownTextNodes.at(-1)) grownTextNodes.push(node);
    },
    // Misplaced content goes before an open table, which is its parent's last child; the default searches from the first.
    insertBefore(parent, node, reference) {
      if (reference.prev) reference.prev.next = node;
      node.prev = reference.prev;
      node.next = reference;
      node.parent = parent;
      reference.prev = node;
      parent.children.splice(parent.children.lastIndexOf(reference), 0, node);
    },
    insertTextBefore(parent, text, reference) {
      if (reference.prev && isText(reference.prev)) reference.prev.data += text;
      else compactAdapter.insertBefore(parent, adapter.createTextNode(text), reference);
    },
    onItemPop(node) {
      // An array that has grown by `push` has spare capacity for 16 more items.
      if (node.children.length > 0 && node.children.length < 16) node.children = node.children.slice();
    },
  };
  return compactAdapter;
}
