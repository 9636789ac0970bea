/** What a browser did with a page, or why none ran it. */
export interface Rendering {
  /** A browser ran the page, and the response's `head`, `page`, `body` and `extracted` come from its DOM. */
  isRendered: boolean;
  /** Why the content that scripts add is unknown or incomplete. A crawl records it as an `unrendered` gap. */
  errorMessage?: string | undefined;
  /** The verdict depends on the content that `errorMessage` reports as missing. */
  isInconclusive?: boolean;
  /** Scripts added a navigation link that the HTML lacks. */
  hasNewLinks?: boolean;
  /** Scripts added an anchor that the HTML lacks, and to which the page links. */
  hasNewAnchors?: boolean;
  /**
   * What the page's scripts searched the DOM for. It is set only if they added no link or anchor, and depended on
   * neither the page's URL nor a data request, so that they would do the same in a page with the same elements.
   */
  inertSelectors?: string[] | undefined;
  /** A hash of the visible text, without any occurrence of the page's own path. */
  textDigest?: string;
}

/** Returns true if `hash`, with its `#`, selects a page of a client-side router: `#/about` or `#!/about`. */
export function isHashRoute(hash: string): boolean {
  return hash.startsWith('#/') || hash.startsWith('#!');
}

/** Returns the path that selects the content of `url`: that of its hash route if it has one. */
export function getRoutePath({ hash, pathname }: URL): string {
  return isHashRoute(hash) ? hash.replace(/^#!?\/?/, '/').replace(/[?#].*/, '') : pathname;
}
