import type { Page, PageHead, PageMetadata } from '../model/page.js';
import { DOCUMENT_EXTENSION, DOCUMENT_MEDIA_TYPE, type DocumentContent, mayNameFile } from './documents/document.js';
import type { ReadDocumentOptions } from './documents/read-document.js';
import { getInlineCode } from './embedded-text.js';
import { extractFromCode } from './extractors/code.js';
import { extractFromStyleSheet } from './extractors/css.js';
import { extractFromXml } from './extractors/feed.js';
import { extractFromJsonLd } from './extractors/json-ld.js';
import { extractFromHtml, extractFromSvg } from './extractors/markup.js';
import { extractFromWebManifest } from './extractors/web-manifest.js';
import { parseReferenceHeaders, type ReferenceHeaders } from './header-links.js';
import { getMediaType } from './media-type.js';
import { findPathReferences } from './path-references.js';
import type { ExtractedReferences } from './reference.js';
import { parseRobotsHeader } from './robots-directives.js';
import { resolveReferences } from './url-resolution.js';

/** Extracts the links of one document type. To support another type, add an entry to `LINK_EXTRACTORS`. */
export interface LinkExtractor {
  kind: string;
  /** Matches the lowercase media types that select this extractor. */
  mediaTypes: RegExp;
  /** Matches the end of the lowercase URLs, without query, that select it if the media type is generic. */
  extensions: RegExp;
  /** The media types that count as generic for `extensions`. Default: `GENERIC_MEDIA_TYPES`. */
  genericMediaTypes?: RegExp;
  /** Receives the undecoded body. The caller resolves the URLs. Absent for the formats that `readDocument` parses. */
  extract?(bytes: Buffer, source: PageSource): ParseResult;
}

/** The response that a body belongs to, and the parser's settings. */
export interface PageSource {
  /** The URL after redirects. */
  url: string;
  contentType: string;
  /** The `X-Robots-Tag` header. Repeated headers are joined by line feeds or commas. */
  robotsHeader: string;
  /** Our product token, or a user agent that starts with it. */
  agent: string;
  /** Whether to fill `Page.pathReferences`. */
  pathReferences: boolean;
  /** Whether to add a line and column to each link. */
  locatesLinks?: boolean | undefined;
  /** The result of `pickReferenceHeaders`. */
  referenceHeaders?: ReferenceHeaders | undefined;
}

/** The output of a `LinkExtractor`. A format omits the fields that it does not have. */
export interface ParseResult extends ExtractedReferences {
  head?: PageHead;
  /** The base URL of `references`. Default: the document's URL. */
  base?: string;
  /** The encoding of the queries in `references`. Default: UTF-8. */
  queryEncoding?: string;
  /** True if the response declares no encoding and is not UTF-8. */
  isEncodingGuessed?: boolean;
  /** File names as decoded in the other encodings that may apply. */
  alternatePathReferences?: string[];
  anchors?: string[];
  metadata?: PageMetadata;
  /** See `StructureSource.hasContentLink`. */
  hasContentLink?: boolean;
}

export interface ParsedDocument {
  head: PageHead;
  page: Page;
  /** Pass it to `classifyStructure` to avoid a second scan. */
  hasContentLink: boolean;
}

export type DocumentKind = (typeof LINK_EXTRACTORS)[number]['kind'];

/** Servers send these for any file whose type they do not know. */
const GENERIC_MEDIA_TYPES = /^(?:|text\/plain|(?:application|binary)\/octet-stream)$/;

/** The first match applies, so `data`, which accepts any `text/*` type, comes last. */
const LINK_EXTRACTORS = [
  {
    kind: 'html',
    mediaTypes: /^(?:text\/html|application\/xhtml\+xml)$/,
    extensions: /(?:\/[^./]*|\.(?:[sx]?html?|php|aspx?|jsp|cfm|cgi))$/,
    // Browsers sniff HTML only if the response has no Content-Type at all.
    genericMediaTypes: /^$/,
    extract: extractFromHtml,
  },
  { kind: 'svg', mediaTypes: /^image\/svg\+xml$/, extensions: /\.svg$/, extract: extractFromSvg },
  { kind: 'css', mediaTypes: /^text\/css$/, extensions: /\.css$/, extract: extractFromStyleSheet },
  {
    kind: 'manifest',
    mediaTypes: /^application\/manifest\+json$/,
    extensions: /(?:\.webmanifest|\/manifest\.json)$/,
    genericMediaTypes: new RegExp(`${GENERIC_MEDIA_TYPES.source}|/json$`),
    extract: extractFromWebManifest,
  },
  {
    kind: 'script',
    mediaTypes: /^(?:text|application)\/(?:x-)?(?:java|ecma|j)script$/,
    extensions: /\.[cm]?js$/,
    extract: extractFromCode,
  },
  {
    kind: 'document',
    mediaTypes: DOCUMENT_MEDIA_TYPE,
    extensions: DOCUMENT_EXTENSION,
    genericMediaTypes: new RegExp(`${GENERIC_MEDIA_TYPES.source}|/(?:x-)?(?:zip(?:-compressed)?|(?:force-)?download)$`),
  },
  { kind: 'json-ld', mediaTypes: /^application\/ld\+json$/, extensions: /\.jsonld$/, extract: extractFromJsonLd },
  {
    kind: 'xml',
    mediaTypes: /^(?:text|application)\/(?:(?:x-)?(?:rss|atom|rdf)\+)?xml$/,
    extensions: /\.(?:xml|rss|atom|rdf)$/,
    extract: extractFromXml,
  },
  {
    kind: 'data',
    // An event stream is excluded because it never ends.
    mediaTypes: /^text\/(?!event-stream$)|[/+](?:json|xml|yaml)$|ndjson$|mpegurl$|scpls$/,
    extensions: /\.(?:map|(?:geo|nd)?json|jsonl|xslt?|[ct]sv|txt|md|ya?ml|m3u8?|pls|mpd|vtt|gltf|kml)$/,
    extract: extractFromCode,
  },
] as const satisfies readonly LinkExtractor[];

/** Parses a complete response body. Returns undefined for a `document`, and if no extractor supports its type. */
export function parsePage(bytes: Buffer, source: PageSource): ParsedDocument | undefined {
  const extractor: LinkExtractor | undefined = findLinkExtractor(source.url, source.contentType);
  const result = extractor?.extract?.(bytes, source);
  return result && resolvePage(result, source);
}

/** Like `parsePage`, but it also parses PDF, Office and OpenDocument files, on a worker thread. */
export async function parseAnyPage(
  bytes: Buffer,
  source: PageSource,
  options: Pick<ReadDocumentOptions, 'signal'> = {},
): Promise<ParsedDocument | undefined> {
  if (getDocumentKind(source.url, source.contentType) !== 'document') return parsePage(bytes, source);
  const { readDocument } = await import('./documents/read-document.js');
  return resolveDocument(await readDocument(bytes, { ...options, includesText: source.pathReferences }), source);
}

/** Converts the result of `readDocument` to a page. Returns undefined if the file is not a document. */
export function resolveDocument(content: DocumentContent, source: PageSource): ParsedDocument | undefined {
  const { references, textFragments, error } = content;
  if (error?.code === 'wrong_format') return undefined;
  // A link to the author's disk still shows the name of a file.
  const fileUrls = references.map(({ rawUrl }) => rawUrl).filter((rawUrl) => /^file:/i.test(rawUrl));
  const parsed = resolvePage({ references, textFragments: textFragments.concat(fileUrls) }, source);
  const { page } = parsed;
  // Prose builds no file names, so patterns and single words in it mean nothing.
  page.pathReferences = page.pathReferences.filter((reference) => !reference.includes('*') && mayNameFile(reference));
  if (error) page.metadata.documentError = error.message;
  return parsed;
}

function resolvePage(result: ParseResult, source: PageSource): ParsedDocument {
  const { url } = source;
  const { base = url, queryEncoding = 'UTF-8', isEncodingGuessed = false } = result;
  const { anchors = [], metadata = createEmptyMetadata(), alternatePathReferences = [] } = result;
  const extracted = appendHeaderReferences(result, source);
  const resolved = resolveReferences(extracted.references, { url, base, queryEncoding, isEncodingGuessed });

  const directives = parseRobotsHeader(source.robotsHeader, source.agent);
  metadata.noindex ||= directives.noindex;
  metadata.nofollow ||= directives.nofollow;
  for (const target of resolved.insecureTargets) metadata.issues.push(['mixed_content', target]);
  return {
    head: result.head ?? { title: '', heading: '', refreshUrl: '' },
    hasContentLink: result.hasContentLink ?? false,
    page: {
      targets: resolved.targets,
      links: resolved.links,
      unfetched: resolved.unfetched,
      destinations: resolved.destinations,
      anchors,
      metadata: metadata,
      pathReferences: source.pathReferences ? collectPathReferences(extracted, alternatePathReferences) : [],
      errorMessage: resolved.errorMessage,
    },
  };
}

/** Returns the kind of the extractor for a response, or undefined if its type cannot contain links. */
export function getDocumentKind(url: string, contentType: string): DocumentKind | undefined {
  return findLinkExtractor(url, contentType)?.kind;
}

/** Selects the extractor for a response: by the extension of `url` if `contentType` is generic, else by media type. */
function findLinkExtractor(url: string, contentType: string): (typeof LINK_EXTRACTORS)[number] | undefined {
  const mediaType = getMediaType(contentType);
  const matchesExtension = ({ genericMediaTypes = GENERIC_MEDIA_TYPES, extensions }: LinkExtractor) =>
    genericMediaTypes.test(mediaType) && extensions.test(url.split(/[?#]/, 1)[0]?.toLowerCase() ?? '');
  return LINK_EXTRACTORS.find(matchesExtension) ?? LINK_EXTRACTORS.find(({ mediaTypes }) => mediaTypes.test(mediaType));
}

function appendHeaderReferences(body: ExtractedReferences, { url, referenceHeaders }: PageSource): ExtractedReferences {
  if (!referenceHeaders) return body;
  const { references, textFragments } = parseReferenceHeaders(referenceHeaders, url);
  return { references: body.references.concat(references), textFragments: body.textFragments.concat(textFragments) };
}

function collectPathReferences({ references, textFragments }: ExtractedReferences, alternates: string[]): string[] {
  const inlineCode = references.flatMap(({ rawUrl }) => getInlineCode(rawUrl) ?? []);
  const pathReferences = findPathReferences(textFragments.concat(inlineCode).join('\n'));
  return alternates.length > 0 ? [...new Set(pathReferences.concat(alternates))] : pathReferences;
}

/** Returns the metadata of a document that declares none. */
export function createEmptyMetadata(): PageMetadata {
  return { description: '', canonical: '', noindex: false, nofollow: false, analytics: [], issues: [] };
}
