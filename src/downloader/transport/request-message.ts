import { type DownloadRequest, splitUrl } from '../../model/http.js';
import { escapePath } from '../../parsers/url-resolution.js';
import { getProxyHeaders, isForwardProxy } from '../../util/proxy-tunnel.js';

/** A request as it is sent on the wire. */
export interface RequestMessage {
  method: DownloadRequest['method'];
  path: string;
  /** Alternating names and values, without Host. */
  headers: string[];
  body?: Uint8Array | undefined;
}

/** Adds `defaultHeaders` to `request`. For a forward proxy, it uses the absolute URL and adds the proxy's headers. */
export function createRequestMessage(request: DownloadRequest, defaultHeaders: readonly string[]): RequestMessage {
  const { method, body } = request;
  const url = escapeRequestPath(request.url);
  const headers = mergeHeaders(defaultHeaders, request.headers);
  const proxy = request.proxy ? new URL(request.proxy) : undefined;
  if (proxy && isForwardProxy(proxy, new URL(url))) {
    return { method, body, path: url, headers: [...headers, ...getProxyHeaders(proxy)] };
  }
  return { method, body, path: splitUrl(url).path, headers };
}

/** Merges two lists of alternating lower-case names and values. A name in `overrides` replaces it in `defaults`. */
export function mergeHeaders(defaults: readonly string[], overrides: readonly string[]): string[] {
  if (overrides.length === 0) return defaults as string[];
  const overriddenNames = overrides.filter((_, index) => index % 2 === 0);
  return [
    ...defaults.filter((_, index) => !overriddenNames.includes(defaults[index - (index % 2)] ?? '')),
    ...overrides,
  ];
}

/** Chromium escapes `|` and `^` in a path and Node does not, and some servers refuse them unescaped. */
function escapeRequestPath(url: string): string {
  return /[|^]/.test(url) ? url.replace(/^[^?]*/, escapePath) : url;
}
