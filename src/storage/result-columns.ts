import { splitFragment } from '../model/fragment.js';
import type { Reason, Redirect, Result, Verdict } from '../model/result.js';

// The one list of a result's columns. The INSERT, the SELECT and the columns of results.csv, results.json and
// results.jsonl follow from it. A new field of `Result` needs an entry in `RESULT_COLUMNS` and in `decodeResult`, and a
// migration.

/** A value as SQLite stores it. */
export type SqlValue = string | number | null;

/** The encodings that differ between output formats. `Chain` is the type of `redirect_chain`. */
export interface OutputEncoders<Chain> {
  encodeRedirectChain(result: Result): Chain;
  encodeTime(timeMs: number): string;
}

/** Returns the value of one output column. */
export type OutputGetter = <Chain>(result: Result, encoders: OutputEncoders<Chain>) => SqlValue | boolean | Chain;

interface ResultColumn<Value> {
  /** The column in table `results`. */
  name: string;
  /** The SQL expression that reads it from alias `r`. Defaults to the column. */
  selectSql?: string;
  /** Converts the field for storage. By default it is stored unchanged. */
  encode?(value: Value): SqlValue;
  /** The output columns, by name. Defaults to the field's value under `name`. */
  outputs?: Record<string, OutputGetter>;
}

/** A field that is null in the table when it is undefined, and has no output column. */
const OPTIONAL_FIELD: Omit<ResultColumn<string | number | undefined>, 'name'> = {
  encode: (value) => value ?? null,
  outputs: {},
};

/** In the order of the output columns, which is a released format. */
const RESULT_COLUMNS: { [Field in keyof Result]: ResultColumn<Result[Field]> } = {
  verdict: { name: 'verdict' },
  reason: { name: 'reason' },
  status: { name: 'status' },
  finalUrl: {
    name: 'final_url',
    // The fragment is stored apart, because final_url identifies a page in joins.
    selectSql: 'r.final_url || r.final_fragment',
    encode: (url) => splitFragment(url)[0],
  },
  redirects: {
    name: 'redirects',
    encode: (redirects) => (redirects.length > 0 ? JSON.stringify(toRedirectsJson(redirects)) : null),
    outputs: {
      redirects: ({ verdict, redirects }) => (verdict === 'pending' ? null : redirects.length),
      redirect_chain: (result, encoders) => encoders.encodeRedirectChain(result),
    },
  },
  robotsOk: {
    name: 'robots_ok',
    encode: (isAllowed) => (isAllowed === null ? null : Number(isAllowed)),
  },
  contentType: { name: 'content_type' },
  title: { name: 'title' },
  timeMs: { name: 'time_ms' },
  checkedAt: {
    name: 'checked_at',
    outputs: { checked_at: ({ checkedAt }, encoders) => (checkedAt === null ? null : encoders.encodeTime(checkedAt)) },
  },
  detail: { name: 'detail' },
  suggestion: { name: 'suggestion' },
  contentLength: { name: 'content_length', ...OPTIONAL_FIELD },
  certificateExpiresAt: { name: 'certificate_expires_at', ...OPTIONAL_FIELD },
  // exporters/list-columns.ts adds these outputs to the runs that have them.
  archiveUrl: { name: 'archive_url', ...OPTIONAL_FIELD },
  contentHash: { name: 'content_hash', ...OPTIONAL_FIELD },
  contentSketch: { name: 'content_sketch', ...OPTIONAL_FIELD },
  extracted: {
    name: 'extracted',
    encode: (values) => values && JSON.stringify(values),
    // Each `--extract` rule has its own output column.
    outputs: {},
  },
};

/** `RESULT_COLUMNS` with the defaults applied. All entries have one shape, which keeps the per-row loops fast. */
const COLUMNS = Object.entries<ResultColumn<unknown>>(RESULT_COLUMNS).map(([key, column]) => {
  const field = key as keyof Result;
  const { name, selectSql = `r.${name}`, encode } = column;
  const getField: OutputGetter = (result) => result[field] as SqlValue | boolean;
  return { field, name, selectSql, encode, outputs: column.outputs ?? { [name]: getField } };
});

/** The name and getter of each result column in results.csv, results.json and results.jsonl. */
export const RESULT_OUTPUT_COLUMNS = COLUMNS.flatMap(({ outputs }) => Object.entries(outputs));

/** Takes the run id, the URL id, the fragment of the final URL, and then the values of `encodeResult`. */
export const INSERT_RESULT_SQL = `
INSERT OR IGNORE INTO results (run, address_id, final_fragment, ${COLUMNS.map(({ name }) => name)})
VALUES (?, ?, ?, ${COLUMNS.map(() => '?')})`;

/** Selects the input of `decodeResult` from alias `r`. One JSON string crosses from SQLite faster than its columns. */
export const RESULT_JSON_SQL = `json_array(${COLUMNS.map(({ selectSql }) => selectSql)})`;

/** Returns the column values of `result` for `INSERT_RESULT_SQL`. */
export function encodeResult(result: Result): SqlValue[] {
  return COLUMNS.map(({ field, encode }) => (encode ? encode(result[field]) : (result[field] as SqlValue)));
}

/** Converts the `values` of `RESULT_JSON_SQL`. If all are null, the result is `pending`. */
export function decodeResult(values: readonly SqlValue[]): Result {
  let index = 0;
  const readNext = <Value extends SqlValue>() => (values[index++] ?? null) as Value | null;
  // In the order of `RESULT_COLUMNS`. Filled in a loop, an object with this many fields would become a hash table, which
  // slows every later access.
  return {
    verdict: readNext<Verdict>() ?? 'pending',
    reason: readNext<Reason>() ?? '',
    status: readNext<number>(),
    finalUrl: readNext<string>() ?? '',
    redirects: parseRedirects(readNext()),
    robotsOk: decodeBoolean(readNext()),
    contentType: readNext<string>() ?? '',
    title: readNext<string>() ?? '',
    timeMs: readNext<number>(),
    checkedAt: readNext<number>(),
    detail: readNext<string>() ?? '',
    suggestion: readNext<string>() ?? '',
    contentLength: readNext<number>() ?? undefined,
    certificateExpiresAt: readNext<number>() ?? undefined,
    archiveUrl: readNext<string>() ?? undefined,
    contentHash: readNext<string>() ?? undefined,
    contentSketch: readNext<string>() ?? undefined,
    extracted: decodeExtractedValues(readNext()),
  } satisfies Record<keyof Result, unknown>;
}

/** Maps `redirects` to the keys that `results.redirects` stores and `redirect_chain` publishes. */
export function toRedirectsJson(redirects: readonly Redirect[]): { url: string; status: number }[] {
  return redirects.map(({ url, status }) => ({ url, status }));
}

/** Parses the JSON in `results.redirects`, which is null if there was no redirect. */
export function parseRedirects(json: SqlValue): Redirect[] {
  if (json === null) return [];
  const stored: ReturnType<typeof toRedirectsJson> = JSON.parse(String(json));
  return stored.map(({ url, status }) => ({ url, status }));
}

function decodeBoolean(stored: SqlValue): boolean | null {
  return stored === null ? null : stored === 1;
}

function decodeExtractedValues(json: SqlValue): Result['extracted'] {
  return json === null ? null : JSON.parse(String(json));
}
