import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { type Handler, html, type Routes, redirect, reply, startSite } from './http-server.js';

export const LOGIN_VARIABLES = { LINKLEDGER_LOGIN_USER: 'ann', LINKLEDGER_LOGIN_PASSWORD: 'pä&ss =word' };
export const PRIVATE_PATHS = Array.from({ length: 30 }, (_, index) => `/private/page-${index}`);

interface LoginSiteOptions {
  /** The response to a client that is not logged in. */
  deny?: Handler;
  /** The number of private pages that one session may request. */
  requestsPerSession?: number;
  /** The markup of the login page, given its CSRF token. */
  renderForm?: (csrfToken: string) => string;
  routes?: Routes;
}

function renderPlainForm(csrfToken: string): string {
  return `<form action="/search"><input name="q"></form><form method="post" action="/session">
    <input type="hidden" name="csrf" value="${csrfToken}"><input name="email"><input type="password" name="pass">
    <button name="do" value="login">Log in</button></form>`;
}

/** Starts a site whose public home page links to `PRIVATE_PATHS`. The last of those links to a page that is gone. */
export async function startLoginSite(options: LoginSiteOptions = {}) {
  const { deny = redirect('/login?next=1'), requestsPerSession = 1000, renderForm = renderPlainForm } = options;
  const remainingRequests = new Map<string, number>();
  const csrfToken = randomUUID();
  function createSession(requestCount = requestsPerSession): string {
    const sessionId = randomUUID();
    remainingRequests.set(sessionId, requestCount);
    return sessionId;
  }
  const serveLogin = reply(200, `<meta charset="utf-8"><title>Log in</title>${renderForm(csrfToken)}`, {
    'set-cookie': `csrf=${csrfToken}`,
  });
  const site = await startSite({
    '/': html('Home', ...PRIVATE_PATHS, '/logout', '/orders/7/cancel'),
    '/login': serveLogin,
    '/login?next=1': serveLogin,
    '/session': async (request, response) => {
      const fields = new URLSearchParams(await text(request));
      const isValid =
        request.headers.cookie?.includes(`csrf=${fields.get('csrf')}`) &&
        fields.get('email') === LOGIN_VARIABLES.LINKLEDGER_LOGIN_USER &&
        fields.get('pass') === LOGIN_VARIABLES.LINKLEDGER_LOGIN_PASSWORD;
      const headers = isValid && { 'set-cookie': `sid=${createSession()}; Path=/; HttpOnly` };
      return (headers ? redirect('/private/page-0', 303, headers) : serveLogin)(request, response);
    },
    '*': (request, response) => {
      const path = request.url ?? '';
      if (!PRIVATE_PATHS.includes(path)) return reply(404)(request, response);
      const sessionId = /sid=([\w-]+)/.exec(request.headers.cookie ?? '')?.[1] ?? '';
      const requestCount = remainingRequests.get(sessionId) ?? 0;
      remainingRequests.set(sessionId, requestCount - 1);
      const page = path === PRIVATE_PATHS.at(-1) ? html(path, '/gone') : html(path, '/');
      return (requestCount > 0 ? reply(200, page) : deny)(request, response);
    },
    ...options.routes,
  });
  return { ...site, createSession };
}
