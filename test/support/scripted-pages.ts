import { reply } from './http-server.js';

/** Returns a script shell that runs `code` as a module. Its mount point is the global `app`. */
export function createShell(code: string): string {
  return `<!doctype html><div id="app"></div><script type="module">${code}</script>`;
}

/** Returns code that shows `markup` in a shell. */
export function showHtml(markup: string): string {
  return `app.innerHTML = ${JSON.stringify(markup)};`;
}

export function replyScript(code: string) {
  return reply(200, code, { 'content-type': 'text/javascript' });
}

export function replyJson(value: unknown) {
  return reply(200, JSON.stringify(value), { 'content-type': 'application/json' });
}
