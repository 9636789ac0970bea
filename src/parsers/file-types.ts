import { lookup } from 'mime-types';
import { getExtension } from '../util/url.js';

const MEDIA_TYPE_WITHOUT_LINKS =
  /^(?:image\/(?!svg)|audio\/|video\/|font\/|application\/(?:pdf|zip|gzip|msword|epub|octet-stream|vnd\.(?:ms-|openxml|oasis)|x-(?:tar|bzip|7z|rar|xz|font)))/;

/** Returns true if the extension of `url` is that of an image. */
export function isImageUrl(url: Pick<URL, 'pathname'>): boolean {
  return lookUpMediaType(url).startsWith('image/');
}

/** Returns true if the extension of `url` is that of an image, font, script or style sheet. */
export function isAssetUrl(url: Pick<URL, 'pathname'>): boolean {
  return /^(?:image\/|font\/|text\/css$)|javascript$|fontobject$/.test(lookUpMediaType(url));
}

/** Returns true if the extension of `url` is that of an audio or video file. */
export function isMediaUrl(url: URL): boolean {
  return /^(?:audio|video)\/|^application\/mp4$/.test(lookUpMediaType(url));
}

/**
 * Returns false if the extension of `url` shows that skipping the file leaves no gap in a crawl. That includes PDF and
 * Office files, which `orphans` then reads from the file source.
 */
export function mayContainLinks(url: Pick<URL, 'pathname'>): boolean {
  return !MEDIA_TYPE_WITHOUT_LINKS.test(lookUpMediaType(url));
}

function lookUpMediaType({ pathname }: Pick<URL, 'pathname'>): string {
  return lookup(getExtension(pathname)) || '';
}
