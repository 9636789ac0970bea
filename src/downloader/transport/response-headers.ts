import type { HttpHeaders } from '../../model/http.js';
import type { ProtocolError } from '../../util/errors.js';

const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);
/** One member of a comma-separated list. A quoted string may contain commas. */
const LIST_MEMBER = /(?:[^,"\n]|"(?:[^"\\\n]|\\.)*"?)+/g;
const MEDIA_TYPE = /^[\w!#$%&'*+.^`|~-]+\/[\w!#$%&'*+.^`|~-]+(?=\s*(?:;|$))/;
const CHARSET_PARAMETER = /;\s*charset=[^;]+/i;

/** Returns the Location that a browser follows. By the Fetch standard, only five statuses are redirects. */
export function getRedirectLocation(status: number, headers: HttpHeaders): string | undefined {
  return (REDIRECT_STATUSES.has(status) && headers.location?.split('\n', 1)[0]) || undefined;
}

/** Returns the defect in `headers` for which browsers refuse the response. A header may repeat with an equal value. */
export function findHeaderError(headers: HttpHeaders, hasMalformedHeaders: boolean): ProtocolError | undefined {
  if (hasMalformedHeaders && Object.entries(headers).join().includes('\0')) return 'NUL_IN_HEADER';
  const { location, 'content-length': length, 'content-disposition': disposition } = headers;
  if (location !== undefined && hasDistinctValues(location.split('\n'))) return 'CONFLICTING_LOCATION';
  if (disposition !== undefined && hasDistinctValues(splitList(disposition))) return 'CONFLICTING_CONTENT_DISPOSITION';
  if (length === undefined || !/[,\n]/.test(length) || /chunked/i.test(headers['transfer-encoding'] ?? '')) {
    return undefined;
  }
  return hasDistinctValues(splitList(length)) ? 'CONFLICTING_CONTENT_LENGTH' : undefined;
}

/**
 * Reduces a repeated Content-Type to one value, by the Fetch standard's "extract a MIME type": the last valid value
 * applies, and inherits the charset of an earlier value of the same type.
 */
export function extractContentType(header: string): string {
  if (!/[,\n]/.test(header)) return header;
  let selectedValue: string | undefined;
  let selectedType = '';
  let charset = '';
  for (const value of splitList(header)) {
    const type = MEDIA_TYPE.exec(value)?.[0].toLowerCase();
    if (!type || type === '*/*') continue;
    const valueCharset = CHARSET_PARAMETER.exec(value)?.[0];
    if (type !== selectedType) charset = valueCharset ?? '';
    selectedType = type;
    selectedValue = valueCharset ? value : `${value}${charset}`;
  }
  return selectedValue ?? header;
}

function splitList(header: string): string[] {
  return (header.match(LIST_MEMBER) ?? []).map((member) => member.trim());
}

function hasDistinctValues(values: string[]): boolean {
  return values.some((value) => value !== values[0]);
}
