/** One request of an access log. A field that the log does not record is undefined. */
export interface LoggedRequest {
  method: string | undefined;
  /** The path and query, starting with `/`. Bytes that the log escaped are percent-encoded. */
  target: string;
  status: number | undefined;
  /** Milliseconds since the Unix epoch. */
  timeMs: number | undefined;
  userAgent: string | undefined;
}

type FieldName = 'request' | 'method' | 'target' | 'query' | 'status' | 'date' | 'time' | 'userAgent';
type Fields = Partial<Record<FieldName, string | undefined>>;

/**
 * The names of each field in W3C logs and in the JSON of nginx, Apache, Caddy, Traefik, Cloudflare, Google Cloud and
 * Elastic, the preferred one first. Letter case and punctuation are removed, and nested keys are concatenated.
 */
const FIELD_ALIASES: Record<FieldName, string> = {
  request: 'request requestline',
  method: 'csmethod requestmethod method httpmethod httprequestmethod httprequestrequestmethod clientrequestmethod',
  target:
    'requesturi csuristem csuri clientrequesturi httprequestrequesturl urloriginal requesturl requestpath ' +
    'clientrequestpath url uri urlpath path requrl',
  query: 'csuriquery querystring query args urlquery',
  status:
    'scstatus status statuscode responsestatus downstreamstatus edgeresponsestatus httprequeststatus ' +
    'httpresponsestatuscode httpstatus responsecode resstatuscode',
  date: 'date',
  time: 'timeiso8601 timelocal startutc edgestarttimestamp timestamp time ts msec datetime starttime',
  userAgent:
    'csuseragent httpuseragent useragent requestheadersuseragent requestuseragent clientrequestuseragent ' +
    'httprequestuseragent useragentoriginal reqheadersuseragent agent ua',
};

const FIELD_BY_ALIAS = new Map(
  Object.entries(FIELD_ALIASES).flatMap(([name, aliases]) =>
    aliases.split(' ').map((alias, rank) => [alias, { name: name as FieldName, rank }] as const),
  ),
);

const MAX_JSON_DEPTH = 3;
const QUOTED_TEXT = String.raw`"([^"\\]*(?:\\.[^"\\]*)*)"`;
/** Common and combined format. Text before the time, such as a virtual host or a syslog header, is ignored. */
const COMMON_FORMAT = new RegExp(
  String.raw`\[(\d[\w/:.+ -]{17,34})\] [^"[]{0,300}${QUOTED_TEXT} (\d{3})\b(?:[^"]*${QUOTED_TEXT} ${QUOTED_TEXT})?`,
);
const REQUEST_LINE = /^([A-Z-]+) (.+?)(?: HTTP\/[\d.]+)?$/;
const EMBEDDED_REQUEST = /\b(GET|HEAD|POST) "?((?:https?:\/)?\/[^\s"]*)/;
const COMMON_TIME = /^\[?(\d\d?)\/(\w{3})\/(\d{4}):([\d:]{8})(?:\.\d+)? ?([+-]\d{4})?/;
const ISO_TIME_WITHOUT_ZONE = /^\d{4}-\d\d-\d\d[T ][\d:.]+$/;
/** Apache's and nginx's `\xfc`, or a raw byte as the `x-user-defined` encoding decodes it. */
const ESCAPED_BYTE = /\\\\?x([\da-fA-F]{2})|[\uf780-\uf7ff]/g;

/** Parses the lines of one log, in order. The format is detected for each line, so concatenated logs may differ. */
export class LogLineParser {
  /** The keys from the latest W3C `#Fields` directive. */
  #w3cKeys: string[] = [];
  #lastTimeText: string | undefined;
  #lastTimeMs: number | undefined;

  /**
   * Returns the request in `rawLine`; `'ignored'` for a blank line, a directive or a request without a path; or
   * undefined if the line is unreadable. A line of unknown format that contains `GET /path` gives no `status`.
   */
  parseLine(rawLine: string): LoggedRequest | 'ignored' | undefined {
    const line = rawLine.replace(ESCAPED_BYTE, percentEncodeByte).trim();
    if (line.startsWith('#Fields:')) this.#w3cKeys = line.split(/\s+/).slice(1).map(normalizeKey);
    if (line === '' || line.startsWith('#')) return 'ignored';
    const fields = line.startsWith('{') ? parseJsonLine(line) : (parseCommonLine(line) ?? this.#parseW3cLine(line));
    if (fields && /^\d{1,3}$/.test(fields.status ?? '') && (fields.target ?? fields.request) !== undefined) {
      return this.#createRequest(fields) ?? 'ignored';
    }
    // A malformed request has no target.
    if (fields?.status === '400') return 'ignored';
    const [, method, target] = EMBEDDED_REQUEST.exec(line) ?? [];
    return target === undefined ? undefined : this.#createRequest({ method, target, userAgent: line });
  }

  #parseW3cLine(line: string): Fields | undefined {
    const values = line.split(line.includes('\t') ? '\t' : ' ');
    if (values.length !== this.#w3cKeys.length) return undefined;
    return selectFields(this.#w3cKeys.map((key, index) => [key, values[index]?.replace(/^"|"$/g, '') ?? '']));
  }

  #createRequest(fields: Fields): LoggedRequest | undefined {
    const { request, query, status, date, time, userAgent } = fields;
    const requestLine = REQUEST_LINE.exec(request ?? '');
    const method = requestLine?.[1] ?? fields.method;
    let path = requestLine?.[2] ?? fields.target ?? request ?? '';
    if (!path.startsWith('/')) path = path.replace(/^https?:\/\/[^/?]*\/?/i, '/');
    if (path.includes('\\')) path = path.replace(/\\(["\\])/g, '$1');
    if (!path.startsWith('/')) return undefined;
    const hasSeparateQuery = query && query !== '-' && !path.includes('?');
    return {
      method,
      target: hasSeparateQuery ? `${path}?${query.replace(/^\?/, '')}` : path,
      status: status === undefined ? undefined : Number(status),
      timeMs: this.#parseTime(date && time && /^\d\d:/.test(time) ? `${date}T${time}` : (time ?? date)),
      userAgent,
    };
  }

  /** Consecutive lines often have the same time, so the last result is cached. */
  #parseTime(text: string | undefined): number | undefined {
    if (text !== this.#lastTimeText) {
      this.#lastTimeText = text;
      this.#lastTimeMs = text === undefined ? undefined : parseTimestamp(text) || undefined;
    }
    return this.#lastTimeMs;
  }
}

function percentEncodeByte(character: string, hexDigits: string | undefined): string {
  return `%${hexDigits ?? (character.charCodeAt(0) & 0xff).toString(16)}`;
}

function normalizeKey(key: string): string {
  return key.toLowerCase().replace(/[^a-z\d]/g, '');
}

function parseCommonLine(line: string): Fields | undefined {
  const match = COMMON_FORMAT.exec(line);
  return match ? { time: match[1], request: match[2], status: match[3], userAgent: match[5] } : undefined;
}

function parseJsonLine(line: string): Fields | undefined {
  let record: Record<string, unknown>;
  try {
    record = JSON.parse(line);
  } catch {
    return undefined;
  }
  // Docker and log shippers wrap the server's own line.
  const wrappedLine = record.log ?? record.message;
  const wrappedFields =
    typeof wrappedLine === 'string' && (wrappedLine.startsWith('{') ? parseJsonLine : parseCommonLine)(wrappedLine);
  return wrappedFields || selectFields(flattenRecord(record, '', 1));
}

function flattenRecord(record: object, prefix: string, depth: number): [key: string, value: string][] {
  return Object.entries(record).flatMap(([key, value]): [string, string][] => {
    const scalar: unknown = Array.isArray(value) ? value[0] : value;
    if (scalar === null || scalar === undefined) return [];
    if (typeof scalar !== 'object') return [[prefix + normalizeKey(key), String(scalar)]];
    return depth < MAX_JSON_DEPTH ? flattenRecord(scalar, prefix + normalizeKey(key), depth + 1) : [];
  });
}

function selectFields(entries: readonly [key: string, value: string][]): Fields {
  const fields: Fields = {};
  const ranks: Partial<Record<FieldName, number>> = {};
  for (const [key, value] of entries) {
    const field = FIELD_BY_ALIAS.get(key);
    if (!field || value === '' || field.rank >= (ranks[field.name] ?? Number.POSITIVE_INFINITY)) continue;
    fields[field.name] = value;
    ranks[field.name] = field.rank;
  }
  return fields;
}

/** Returns milliseconds since the Unix epoch, or NaN. A time without a zone is UTC, as the W3C format specifies. */
function parseTimestamp(text: string): number {
  const [, day, month, year, time, zone = '+0000'] = COMMON_TIME.exec(text) ?? [];
  if (day) return Date.parse(`${day} ${month} ${year} ${time} ${zone}`);
  if (!/^\d{9,19}(?:\.\d+)?$/.test(text)) return Date.parse(ISO_TIME_WITHOUT_ZONE.test(text) ? `${text}Z` : text);
  // The magnitude distinguishes seconds, milliseconds, microseconds and nanoseconds.
  let timeMs = Number(text) * 1000;
  while (timeMs >= 1e14) timeMs /= 1000;
  return Math.round(timeMs);
}
