import type { UrlRule } from '../audit-rule.js';

export const redirectChain: UrlRule = {
  code: 'redirect_chain',
  severity: 'warning',
  description: 'A URL of the site takes two or more redirects.',
  why: 'Each redirect delays the page by another request.',
  fix: 'Redirect straight to the final URL.',
  subject: 'url',
  check: ({ internal, redirects, reason, finalUrl }) =>
    internal && redirects.length > 1 && reason !== 'redirect_loop'
      ? [`It takes ${redirects.length} redirects to reach ${finalUrl}.`]
      : [],
};
