import { inflateSync } from 'node:zlib';
import { getBasename } from '../file-sources/file-path.js';
import { getExtension } from '../util/url.js';
import { stripExtension } from './path-segments.js';

// How server modules, CMSs and CDNs derive a URL from the path of an original file.

export const IMAGE_EXTENSIONS = 'jpg jpeg png gif webp avif jxl tif tiff bmp heic heif jp2 jfif svg'.split(' ');
const MAX_STEM_COUNT = 64;
const MAX_PAGESPEED_DEPTH = 4;
const MAX_INFLATED_BYTES = 65_536;

/** Each match is removed from a stem in lower case. */
const DERIVATION_MARKERS = [
  // Dimensions and the parameters after them: WordPress, OpenCart, Kirby, Shopify, easy-thumbnails
  /[-_.@](?:\d+x\d*|x\d+)(?:[-_.@][a-z\d]+){0,5}$/,
  // WordPress: large, rotated and edited uploads, and converted copies; `a.jpg.webp`
  /-(?:scaled|rotated|e\d{13})$|[-_.](?:jpe?g|png|gif|tiff?|webp|heic|pdf)$/,
  // Widths, densities and named sizes
  /[-_.](?:\d{2,4}(?:w|px)|[wh]\d{2,4}|thumb(?:nail)?|tn|small|medium|large|preview|resized)$|@\dx$/,
  // Hugo, Silverstripe, Wagtail, PrestaShop
  /_hu_?[\da-f]{8,}.*$|__(?:fi[lt]|scale|resize|pad|crop|focus)\w+$|(?:\.[\da-f]{8})?\.(?:(?:width|height|fill|max|min|scale)-.*|original)$|-[a-z]+_default$/,
  // MediaWiki, Strapi and gallery scripts
  /^(?:\d+px-|(?:thumb(?:nail)?|tn|small|medium|large|\d+x\d+)[-_])/,
  // TYPO3
  /^csm_|(?<=^csm_.*)_[\da-f]{10}$/,
].map((pattern) => new RegExp(pattern, 'g'));

/** A directory of generated copies, whose originals may be in any other directory. */
const DERIVATIVE_DIRECTORY =
  /(?:^|\/)(?:styles\/[^/]+\/(?:public|private|s3)|[._]?(?:\w*[-_])?(?:(?:image|img)?cache|thumb(?:nail)?s?|resized?|resampled|processed|derivatives|transforms|renditions|variants|optimi[sz]ed|imager|webp(?:-\w+)?|webpc)_?|cdn-cgi\/image|_?(?:\d+|auto)x(?:\d+|auto)[^/]*|size\/w\d+[^/]*|(?:tr:)?[wh][-_=]\d+[^/]*)\//;
const CONVERTED_IMAGE = /\.(?:webp|avif|jxl)$/;

const PAGESPEED_NAME = /^(.+)\.pagespeed\.(?:[a-z]\.)?([a-z]{2})\.[\w-]+\.\w+$/i;
const PAGESPEED_ESCAPES: Record<string, string> = {
  _: '/',
  ',': ',',
  '-': '\\',
  q: '?',
  a: '&',
  P: '%',
  M: '.pagespeed.',
};
/** The dimensions and flags before an image's name, and the flags before a style sheet's. */
const PAGESPEED_PREFIX = /^(?:(?:\d+|N)x(?:\d+|N))?m?[xwva]|^[AIWV]\./;

/** Returns true if `path` has one of `IMAGE_EXTENSIONS`. */
export function isImagePath(path: string): boolean {
  return IMAGE_EXTENSIONS.includes(getExtension(path));
}

/** Returns true if the path is below a directory of generated copies, such as `thumbs/`. */
export function isInDerivativeDirectory(normalizedPath: string): boolean {
  return DERIVATIVE_DIRECTORY.test(normalizedPath);
}

/** Returns the stems that the original of an image may have; empty if its basename shows no derivation. */
export function getOriginalStems(normalizedPath: string): string[] {
  const ownStem = stripExtension(getBasename(normalizedPath));
  const stems = new Set([ownStem]);
  for (const stem of stems) {
    if (stems.size >= MAX_STEM_COUNT) break;
    for (const marker of DERIVATION_MARKERS) stems.add(stem.replace(marker, '') || stem);
  }
  if (!CONVERTED_IMAGE.test(normalizedPath)) stems.delete(ownStem);
  return [...stems];
}

/** Returns each prefix and suffix of the stem that ends or starts at a separator, for an unknown naming scheme. */
export function getPartialStems(normalizedPath: string): string[] {
  const stem = stripExtension(getBasename(normalizedPath));
  const separators = [...stem.matchAll(/[-_.@~,]/g)].slice(0, MAX_STEM_COUNT);
  return separators.flatMap(({ index }) => [stem.slice(0, index), stem.slice(index + 1)]).filter(Boolean);
}

/** Returns the relative paths that a mod_pagespeed basename encodes, through nested rewrites; empty for another name. */
export function decodePagespeedName(basename: string, depth = 0): string[] {
  const [, encodedPaths] = PAGESPEED_NAME.exec(basename) ?? [];
  if (encodedPaths === undefined || depth > MAX_PAGESPEED_DEPTH) return [];
  const decodeEscape = (_: string, code: string) =>
    PAGESPEED_ESCAPES[code] ?? String.fromCharCode(Number.parseInt(code, 16));
  const decodeEscapes = (text: string) => text.replace(/,([\dA-F]{2}|[_,\-qaPM])/g, decodeEscape);
  return [...new Set([encodedPaths, encodedPaths.replace(PAGESPEED_PREFIX, '')])].flatMap((text) => [
    ...text.split('+').map((part) => decodeEscapes(part).replace(/\?.*/, '')),
    ...decodePagespeedName(decodeEscapes(text), depth + 1),
  ]);
}

/** Returns the paths in a URL path that concatenates files (`a.js+b.js`, `a,b.js`) or appends parameters (`a.jpg/w_300`). */
export function getEmbeddedPaths(path: string): string[] {
  const parts = path.split(/[+,;|&=~!]|(?<=\.[a-z\d]{2,5})[/@:-]/i).filter(Boolean);
  if (parts.length < 2) return [];
  const extension = getExtension(path);
  const isBundle = /^(?:m?js|css)$/.test(extension);
  return parts.flatMap((part) => {
    const bundledPaths = isBundle && getExtension(part) !== extension ? [`${part}.${extension}`] : [];
    return getExtension(part) === '' ? bundledPaths : [part, ...bundledPaths];
  });
}

/** Returns the text in the Base64 parts of a URL, as imgproxy, AWS's image handler and nginx-http-concat write them. */
export function decodeBase64Parts({ pathname, search }: URL): string[] {
  const segments = `${pathname}${search}`.split(/[/?&=.]/);
  // imgproxy permits slashes anywhere in the encoded URL, which starts with `http`, `local` or `s3:`.
  const splitUrl = /\/((?:aHR0c|bG9jYW|czM6)[\w/-]+)/.exec(pathname)?.[1]?.replaceAll('/', '') ?? '';
  const deflated = /^\?\?-([\w+/=]+)/.exec(search)?.[1];
  const texts = [...segments, splitUrl]
    .filter((part) => /^[\w+-]{12,}$/.test(part))
    .map((part) => Buffer.from(part, 'base64').toString());
  if (deflated) texts.push(inflateBase64(deflated));
  return texts.filter((text) => text.includes('.') && !/[\p{Cc}\ufffd]/u.test(text));
}

function inflateBase64(text: string): string {
  try {
    return inflateSync(Buffer.from(text, 'base64'), { maxOutputLength: MAX_INFLATED_BYTES }).toString();
  } catch {
    return '';
  }
}
