import type { Reason } from './result.js';

const REASON_LABELS: Partial<Record<Reason, string>> = {
  soft_404: 'Says "not found"',
  parked: 'Parked domain',
  placeholder: 'Placeholder',
  wrong_type: 'Wrong content type',
  missing_file: 'No such file',
  needs_browser: 'Needs a browser',
  consent_required: 'Consent page',
  http_error: 'HTTP error',
  refused: 'Connection refused',
  tls_expired: 'Expired certificate',
  tls_wrong_host: 'Certificate of another host',
  tls_untrusted: 'Untrusted certificate',
  tls_failed: 'TLS failed',
  blocked: 'Blocks robots',
  dns_failure: 'DNS failure',
  legacy_tls: 'Outdated TLS',
  not_a_url: 'Not a URL',
  robots: 'Forbidden by robots.txt',
  external: 'Another site',
};

/** Returns the display text of `reason`. */
export function formatReason(reason: Reason): string {
  return REASON_LABELS[reason] ?? formatLabel(reason);
}

/** Returns a row's status as the table shows it, such as "301 → 200" or "403 Blocks robots". */
export function formatStatus(status: number | null, reason: Reason, firstRedirectStatus?: number | null): string {
  const redirectPrefix = firstRedirectStatus && status ? `${firstRedirectStatus} → ` : '';
  return `${redirectPrefix}${status ?? ''} ${reason === 'http_error' ? '' : formatReason(reason)}`.trim();
}

/** Converts a code such as `missing_title` to "Missing title". */
export function formatLabel(code: string): string {
  return code === 'ok' ? 'OK' : code.charAt(0).toUpperCase() + code.slice(1).replaceAll('_', ' ');
}
