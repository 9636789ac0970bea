import { lookup } from 'mime-types';
import type { LocalOriginOverride } from '../../downloader/router.js';
import type { LocalResponse } from '../../downloader/transport/local-transfer.js';
import { getErrorCode } from '../../util/errors.js';
import { matchRedirectRule, parseRedirectRules, type RedirectRule } from './redirect-rules.js';
import { SiteDirectory } from './site-directory.js';

const INVALID_ESCAPE = /%(?![\da-f]{2})/i;
const NOT_FOUND_PAGE = /(?:^|\/)404(?:\/index)?\.html$/;

/** Answers requests from a directory as a static host does, so that it can be crawled as if published at `base`. */
export class StaticHost implements LocalOriginOverride {
  readonly base: URL;
  readonly directory: SiteDirectory;
  readonly #rules: RedirectRule[];

  constructor(directoryPath: string, base: URL) {
    this.base = base;
    this.directory = new SiteDirectory(directoryPath, base);
    this.#rules = parseRedirectRules(this.directory.readFile('_redirects').toString(), base);
  }

  getResponse(url: URL): LocalResponse {
    try {
      return this.#resolveUrl(url);
    } catch (error) {
      return { status: getErrorCode(error) === 'EACCES' ? 403 : 404 };
    }
  }

  #resolveUrl(url: URL): LocalResponse {
    const { directory } = this;
    const { origin, pathname, search } = url;
    if (INVALID_ESCAPE.test(pathname)) return { status: 400 };
    const file = directory.findFile(pathname);
    const isDirectory = !file && !pathname.endsWith('/') && directory.findFile(`${pathname}/`) !== undefined;
    const match = matchRedirectRule(this.#rules, url);

    // A file shadows a rule that is not forced.
    if (match && (match.isForced || !(file || isDirectory))) {
      const { target, status } = match;
      if (status >= 400) return { status };
      if (status >= 300) return { status, headers: { location: target.href } };
      // A rewrite to another host is proxied, so the visitor gets that host's response.
      if (target.origin !== origin) return { status: 307, headers: { location: target.href } };
      return this.#createFileResponse(directory.findFile(target.pathname) ?? directory.findFile(`${target.pathname}/`));
    }
    if (isDirectory) return { status: 301, headers: { location: `${origin}${pathname}/${search}` } };
    return this.#createFileResponse(file);
  }

  #createFileResponse(file: string | undefined): LocalResponse {
    if (file === undefined) return { status: 404 };
    const bodyPath = this.directory.resolveFile(file);
    // Where a symbolic link out of the directory leads once it is published cannot be known here.
    if (!bodyPath) return { status: 403 };
    // No charset is sent, since each page declares its own.
    const headers = { 'content-type': lookup(`/${file}`) || 'application/octet-stream' };
    // Hosts send this page with status 404, so it belongs in no sitemap.
    return {
      status: 200,
      headers: NOT_FOUND_PAGE.test(file) ? { ...headers, 'x-robots-tag': 'noindex' } : headers,
      bodyPath,
    };
  }
}
