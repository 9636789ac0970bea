import { unescape as unescapeLeniently } from 'node:querystring';

/** Returns `host` without a leading `www.`. */
export function stripWwwPrefix(host: string): string {
  return host.replace(/^www\./i, '');
}

/** Returns the host name as sockets and resolvers take it: an IPv6 address has no brackets. */
export function getBareHostname({ hostname }: URL): string {
  return hostname.startsWith('[') ? hostname.slice(1, -1) : hostname;
}

/** Returns a key that is equal for all schemes and ports of a host name, with or without `www.`. */
export function getSiteName({ hostname }: URL): string {
  return stripWwwPrefix(hostname);
}

/** Returns the port of a URL or the default of its scheme. Any scheme but HTTP, HTTPS and FTP is taken for SOCKS. */
export function getPort({ port, protocol }: URL): number {
  return Number(port) || (protocol === 'https:' ? 443 : protocol === 'http:' ? 80 : protocol === 'ftp:' ? 21 : 1080);
}

/** Returns true if the normalized `url` has the scheme `ftp:`. */
export function isFtpUrl(url: string): boolean {
  return url.startsWith('ftp:');
}

export interface Credentials {
  /** Both are percent-decoded. */
  user: string;
  password: string;
}

/** Returns the userinfo of a URL, or undefined if it has none. */
export function getUrlCredentials({ username, password }: URL): Credentials | undefined {
  return username || password ? { user: percentDecode(username), password: percentDecode(password) } : undefined;
}

/** Returns the value of an Authorization header (RFC 7617). */
export function formatBasicAuthorization({ user, password }: Credentials): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** Removes the userinfo, masked or not, from a normalized `url`. */
export function stripCredentials(url: string): string {
  return url.replace(/^((?:https?:|ftp:)?\/\/)[^/]*@/, '$1');
}

/** Decodes percent escapes, and leaves a lone `%` as it is. */
export function percentDecode(text: string): string {
  return text.includes('%') ? unescapeLeniently(text) : text;
}

/** Returns the extension of `path`, in lower case and without the dot. */
export function getExtension(path: string): string {
  return /\.([^./]*)$/.exec(path)?.[1]?.toLowerCase() ?? '';
}
