const PROTECTED_PATH = '/cdn-cgi/l/email-protection';

/** A fast prefilter for `restoreEmailLink`: a search that starts at `-` has fewer false starts than one at `/`. */
export function mayBeProtectedEmailLink(url: string): boolean {
  return url.includes('-cgi/');
}

/**
 * Cloudflare rewrites `mailto:` links to a path that responds with 404, and its script restores them from the fragment.
 * Returns the original link, `url` if it is no such link, or undefined if the script replaces the link with plain text.
 */
export function restoreEmailLink(url: string): string | undefined {
  const pathIndex = url.indexOf(PROTECTED_PATH);
  if (pathIndex < 0) return url;
  const suffix = url.slice(pathIndex + PROTECTED_PATH.length);
  if (suffix !== '' && !suffix.startsWith('#')) return url;
  // The first byte is an XOR key for the others.
  const bytes = Buffer.from(suffix.slice(1), 'hex');
  const key = bytes[0] ?? 0;
  return bytes.length > 1 ? `mailto:${Buffer.from(bytes.subarray(1).map((byte) => byte ^ key))}` : undefined;
}
