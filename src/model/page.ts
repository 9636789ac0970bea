import type { TextPosition } from '../util/text-position.js';

/** The parts of an HTML page that classifying a result needs. */
export interface PageHead extends PageStructure {
  title: string;
  /** The text of the first `h1`, if it is within the parsed prefix. */
  heading: string;
  /** The absolute URL of an immediate meta refresh, or empty. */
  refreshUrl: string;
}

/** The structural classification of an HTML response. A flag is absent if it is false or the body was not read. */
export interface PageStructure {
  /** The page has scripts and no content of its own, so only a browser can tell what it shows. */
  isScriptShell?: true;
  /** The page is a script that navigates, with at most a short notice. */
  isScriptRedirect?: true;
  /** The page has a script. It is set only if the whole page was parsed for links. */
  hasScript?: true;
  /** The page's main content is a login form. */
  isLoginForm?: true;
  /** The page has no content and no script. */
  isEmpty?: true;
  /** The page is a script that sets a cookie and then navigates, with at most a short notice. */
  isCookieChallenge?: true;
  /** The page has a password field anywhere, and no long main text. */
  hasPasswordField?: true;
  /** Exactly one password field is outside navigation, sidebars and dialogs. */
  hasMainPasswordField?: true;
  /** With `isLoginForm`: the label of the form's submit button. */
  submitLabel?: string;
  /** The page has a button and text about cookies or consent, and no text field or long main text. */
  isConsentForm?: true;
  /** The page has little main text. It is measured only if the title or URL suggests an interstitial page. */
  isShort?: true;
  /** The page has the main text of an article. It is measured under the same condition as `isShort`. */
  isLong?: true;
  /** Set if the body does not begin with a tag, although its Content-Type is HTML. */
  bodyFormat?: 'text' | 'binary';
}

/**
 * What a browser does with a URL that is not a plain link; after the Fetch standard's request destinations.
 * `uncertain` marks a URL that a browser may spell differently: its encoding was guessed, or a password in it masked.
 */
export type Destination = 'image' | 'script' | 'style' | 'font' | 'form' | 'uncertain';

/**
 * One reference from a page, as a tuple because a crawl stores millions.
 *
 * - `target` is an index into `Page.targets`.
 * - `element` is the tag that holds it, in lower case; `css` in a style sheet; `manifest` in a web manifest;
 *   `header` in a response header; `json-ld`, `feed` or `document` in those formats.
 * - `text` is the link's text or the image's alt text, on one line.
 * - `fragment` is without its `#`, and left out or null if the URL has no `#`.
 * - `line` and `column` start at 1, and are present only if the page is a local text file.
 */
export type Link = [
  target: number,
  element: string,
  text: string,
  fragment?: string | null,
  line?: number,
  column?: number,
];

/** The metadata of an HTML page that the audit and the generated sitemap need. */
export interface PageMetadata {
  description: string;
  /** An absolute URL, or empty if the page declares none. */
  canonical: string;
  noindex: boolean;
  nofollow: boolean;
  /** The analytics tags on the page, such as `G-ABC123` or `plausible`. */
  analytics: string[];
  /** The issues that are detectable from this page alone, such as `missing_alt`, each with its URL or text. */
  issues: [issue: string, detail: string][];
  /** The decompressed length of an HTML or SVG body in bytes. Like `content`, it is absent from ledgers before format 3. */
  size?: number | undefined;
  content?: PageContent | undefined;
  /** Why the links of a PDF, Office or OpenDocument file could not be read. */
  documentError?: string | undefined;
}

/** The headings, main text and annotated links of an HTML page. */
export interface PageContent {
  /** The text of the first `h1`. */
  h1: string;
  h1Count: number;
  titleCount: number;
  /** The number of words in the result of `extractMainText`. */
  wordCount: number;
  /** A digest of the result of `extractMainText`. */
  hash: string;
  /** The main content is a gallery, a player, a frame or a form. */
  hasMedia: boolean;
  /** The page has scripts and almost no text, so a browser may show content that the parser did not see. */
  isScripted: boolean;
  /** The `hreflang` annotations. `isAbsolute` describes the URL as it is written. */
  alternates: [language: string, url: string, isAbsolute: boolean][];
  /** The targets of the links with `rel="nofollow"`. */
  nofollowUrls: string[];
}

/** A fully parsed document. Its `targets`, `links` and `anchors` may retain the whole text in memory. */
export interface Page {
  /**
   * The distinct referenced URLs: absolute, without fragment, and with any password masked. An invalid URL is kept as
   * written.
   */
  targets: string[];
  links: Link[];
  /** Indexes into `targets` of the URLs that a browser never GETs from this page, such as a POST form's action. */
  unfetched: number[];
  /** The targets that the page only loads as a subresource or submits a form to, by index into `targets`. */
  destinations?: [target: number, destination: Destination][];
  /** Every `id`, and the `name` of every `a`. */
  anchors: string[];
  metadata: PageMetadata;
  /** The result of `findPathReferences` for scripts, attributes and data. Empty unless requested. */
  pathReferences: string[];
  /** Set if links are missing because a limit was exceeded. A crawl with such a page is incomplete. */
  errorMessage: string | undefined;
}

/**
 * A page whose large fields are already the JSON that the ledger stores. The parsing thread serializes them, because a
 * few long strings transfer to the writing thread much faster than thousands of short ones.
 */
export interface SerializedPage extends Pick<Page, 'targets' | 'unfetched' | 'destinations'> {
  nofollow: boolean;
  /** Read with `deserializePageMetadata`. */
  metadata: string;
  links: string;
  anchors: string;
  pathReferences: string;
}

/** One `--extract` rule. */
export interface ExtractRule {
  name: string;
  selector: string;
  /** The attribute to extract from each match, instead of its text. */
  attribute?: string;
}

/** The JSON in the column `pages.facts`. Its keys are part of the ledger format and must not be renamed. */
interface StoredPageMetadata {
  documentError?: string | undefined;
  description: string;
  canonical: string;
  noindex: boolean;
  nofollow: boolean;
  analytics: string[];
  issues: [issue: string, detail: string][];
  size?: number | undefined;
  content?: StoredPageContent | undefined;
}

/** A tuple, because a crawl stores one for each page. The order is part of the ledger format. */
type StoredPageContent = [
  h1: string,
  h1Count: number,
  titleCount: number,
  wordCount: number,
  hash: string,
  hasMedia: boolean,
  isScripted: boolean,
  alternates: PageContent['alternates'],
  nofollowUrls: string[],
];

/** Converts `page` to the form that is transferred between threads and stored. */
export function serializePage(page: Page): SerializedPage {
  return {
    targets: page.targets,
    unfetched: page.unfetched,
    destinations: page.destinations ?? [],
    nofollow: page.metadata.nofollow,
    metadata: serializePageMetadata(page.metadata),
    links: JSON.stringify(page.links),
    anchors: JSON.stringify(page.anchors),
    pathReferences: JSON.stringify(page.pathReferences),
  };
}

/** Parses a value of the column `pages.facts`. */
export function deserializePageMetadata(json: string): PageMetadata {
  const stored: StoredPageMetadata = JSON.parse(json);
  return {
    description: stored.description,
    canonical: stored.canonical,
    noindex: stored.noindex,
    nofollow: stored.nofollow,
    analytics: stored.analytics,
    issues: stored.issues,
    size: stored.size,
    content: stored.content && deserializePageContent(stored.content),
    documentError: stored.documentError,
  };
}

function serializePageMetadata(metadata: PageMetadata): string {
  const stored: StoredPageMetadata = {
    description: metadata.description,
    canonical: metadata.canonical,
    noindex: metadata.noindex,
    nofollow: metadata.nofollow,
    analytics: metadata.analytics,
    issues: metadata.issues,
    size: metadata.size,
    content: metadata.content && serializePageContent(metadata.content),
    documentError: metadata.documentError,
  };
  return JSON.stringify(stored);
}

function serializePageContent(content: PageContent): StoredPageContent {
  const { h1, h1Count, titleCount, wordCount, hash, hasMedia, isScripted, alternates, nofollowUrls } = content;
  return [h1, h1Count, titleCount, wordCount, hash, hasMedia, isScripted, alternates, nofollowUrls];
}

function deserializePageContent(stored: StoredPageContent): PageContent {
  const [h1, h1Count, titleCount, wordCount, hash, hasMedia, isScripted, alternates, nofollowUrls] = stored;
  return { h1, h1Count, titleCount, wordCount, hash, hasMedia, isScripted, alternates, nofollowUrls };
}

/** Returns the line and column of `link`, or undefined if it has none. */
export function getLinkPosition({ 4: line, 5: column }: Link): TextPosition | undefined {
  return line === undefined || column === undefined ? undefined : { line, column };
}
