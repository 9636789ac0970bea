import { createHash, scryptSync, timingSafeEqual } from 'node:crypto';
import type { HonoRequest, MiddlewareHandler } from 'hono';
import { getSignedCookie, setSignedCookie } from 'hono/cookie';
import { isLoopback } from '../util/ip-address.js';
import { HttpError } from './http-error.js';

export interface AccessControlOptions {
  /** The bearer token. Undefined disables authentication. */
  token: string | undefined;
  /** Accepted values of the Host header, besides loopback. Undefined accepts any, so only the token restricts access. */
  allowedHosts: readonly string[] | undefined;
}

const SESSION_LIFETIME_MS = 30 * 86_400_000;

/** Rejects an unknown Host header (DNS rebinding) or a cross-site request with 403, and a missing token with 401. */
export function createAccessControl({ token, allowedHosts }: AccessControlOptions): MiddlewareHandler {
  // The cookie is a signed expiry time. Deriving the key from the token keeps it valid across restarts.
  const cookieKey = token === undefined ? '' : scryptSync(token, 'linkledger session cookie', 32).toString('hex');
  return async (context, next) => {
    const url = new URL(context.req.url);
    if (allowedHosts) assertAllowedHost(url, allowedHosts);
    if (isCrossSiteRequest(context.req, url)) throw new HttpError(403, 'Cross-site requests are not allowed.');
    if (token === undefined || url.pathname === '/ping') return next();

    // Browsers send a host's cookies to all of its ports, so the cookie name includes the port.
    const cookieName = `linkledger_session_${url.port}`;
    if (url.pathname === '/' && matchesToken(context.req.query('token'), token)) {
      const secure = context.req.header('x-forwarded-proto') === 'https';
      const expiresAt = String(Date.now() + SESSION_LIFETIME_MS);
      await setSignedCookie(context, cookieName, expiresAt, cookieKey, { httpOnly: true, sameSite: 'Strict', secure });
      return context.redirect('/', 303);
    }
    const bearerToken = /^Bearer +(\S+)$/i.exec(context.req.header('authorization') ?? '')?.[1];
    const isAuthorized = bearerToken
      ? matchesToken(bearerToken, token)
      : Number(await getSignedCookie(context, cookieKey, cookieName)) > Date.now();
    if (isAuthorized) return next();
    context.header('www-authenticate', 'Bearer');
    throw new HttpError(401, 'Send this server\'s token as "Authorization: Bearer TOKEN", or open /?token=TOKEN.');
  };
}

function assertAllowedHost(url: URL, allowedHosts: readonly string[]): void {
  const hostname = url.hostname.replace(/^\[|\]$/g, '');
  if (isLoopback(hostname) || allowedHosts.includes(hostname) || allowedHosts.includes(url.host)) return;
  throw new HttpError(403, `The Host header ${hostname} is not allowed. Add it with --public-name.`);
}

/** Browsers send Sec-Fetch-Site but no Origin for an image or script. A cross-site link to `/` is harmless. */
function isCrossSiteRequest(request: HonoRequest, url: URL): boolean {
  const origin = request.header('origin');
  if (origin !== undefined) return URL.parse(origin)?.host !== url.host;
  return url.pathname !== '/' && /^(cross|same)-site$/.test(request.header('sec-fetch-site') ?? '');
}

/** Compares in constant time. Hashing gives `timingSafeEqual` the equal lengths that it requires. */
function matchesToken(candidate: string | undefined, token: string): boolean {
  const hashText = (text: string) => createHash('sha256').update(text).digest();
  return candidate !== undefined && timingSafeEqual(hashText(candidate), hashText(token));
}
