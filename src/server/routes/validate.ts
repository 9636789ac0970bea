import { z } from 'zod';
import { type CheckedRow, startCheck } from '../../commands/check.js';
import { parseSettings } from '../../config/settings.js';
import { RESOLVER_UNVERIFIED } from '../../downloader/connectivity/resolver-check.js';
import { HttpDownloader } from '../../downloader/http-downloader.js';
import { SharedRobotsCache } from '../../downloader/middleware/robots.js';
import { DnsResolver, type HostnameResolver, type Resolution } from '../../downloader/transport/dns-resolver.js';
import type { RunEnvironment } from '../../engine/run-dependencies.js';
import { formatNumber } from '../../util/format.js';
import { HttpError } from '../http-error.js';
import { MAX_IN_FLIGHT_VALIDATE_CALLS, MAX_IN_FLIGHT_VALIDATE_ROWS, MAX_VALIDATE_ROWS } from '../limits.js';
import { parseJsonBody } from '../request-parsing.js';
import { defineRoute, type Route } from '../route.js';
import type { ServerContext } from '../server-context.js';

type ValidateContext = Pick<ServerContext, 'defaultOptions' | 'runEnvironment'>;
type ValidateRequest = z.output<typeof VALIDATE_REQUEST>;
type ValidateResponse = z.output<typeof VALIDATE_RESPONSE>;

const ITEM_ID = z.union([z.string(), z.number()]);
const VALIDATE_REQUEST = z.array(
  z.object({ id: ITEM_ID.nullish(), url: z.string().nullish(), req_url: z.string().nullish() }),
);
const RESULT_ITEM = z.object({ id: ITEM_ID, verdict: z.string(), reason: z.string() });
const VALIDATE_RESPONSE = z.object({
  http_success: z.array(RESULT_ITEM.extend({ end_url: z.string(), http_status: z.int(), robots_ok: z.boolean() })),
  http_errors: z.array(RESULT_ITEM.extend({ req_url: z.string(), suggestion: z.string() })),
  other_errors: z.array(RESULT_ITEM.extend({ message: z.string() })),
});

/** Each call has its own connection pool, and together they must not exhaust the file descriptors. */
const IDLE_CONNECTIONS_PER_CALL = 32;

/** Creates /ping and /validate, which are compatible with conn-checker's clients. */
export function createValidateRoutes(validateContext: ValidateContext): Route[] {
  const runEnvironment = createValidateEnvironment(validateContext);
  let inFlightCallCount = 0;
  let inFlightRowCount = 0;

  function assertCapacity(rowCount: number): void {
    if (rowCount > MAX_VALIDATE_ROWS) {
      const limit = formatNumber(MAX_VALIDATE_ROWS);
      throw new HttpError(413, `/validate accepts up to ${limit} URLs. Send a longer list to /api/jobs.`);
    }
    if (
      inFlightCallCount >= MAX_IN_FLIGHT_VALIDATE_CALLS ||
      inFlightRowCount + rowCount > MAX_IN_FLIGHT_VALIDATE_ROWS
    ) {
      const limits = `${MAX_IN_FLIGHT_VALIDATE_CALLS} calls or ${formatNumber(MAX_IN_FLIGHT_VALIDATE_ROWS)} URLs`;
      throw new HttpError(429, `/validate processes up to ${limits} at a time. Try again shortly.`);
    }
  }

  async function checkItems(items: ValidateRequest, signal: AbortSignal): Promise<ValidateResponse> {
    assertCapacity(items.length);
    inFlightCallCount++;
    inFlightRowCount += items.length;
    try {
      const urls = items.map(({ url, req_url }) => url || req_url || '');
      const rows: CheckedRow[] = [];
      // Calls share no cache of parent pages, so each would request the same ones again.
      const options = { ...validateContext.defaultOptions, suggest: false, signal };
      for await (const row of startCheck(urls, options, runEnvironment)) {
        rows[row.position - 1] = row;
      }
      return toValidateResponse(rows, items);
    } finally {
      inFlightCallCount--;
      inFlightRowCount -= items.length;
    }
  }

  return [
    defineRoute({
      method: 'get',
      path: '/ping',
      operationId: 'ping',
      summary: 'Health check; it needs no token',
      response: { status: 200, schema: z.object({ message: z.literal('pong') }) },
      handle: (context) => context.json({ message: 'pong' }),
    }),
    defineRoute({
      method: 'post',
      path: '/validate',
      operationId: 'validate',
      summary: 'Check a short list, and wait for the results',
      requestBody: { 'application/json': VALIDATE_REQUEST },
      response: { status: 200, schema: VALIDATE_RESPONSE },
      async handle(context) {
        const items = await parseJsonBody(context.req, VALIDATE_REQUEST);
        return context.json(await checkItems(items, context.req.raw.signal));
      },
    }),
  ];
}

/** Calls of /validate start no worker threads, and share one robots.txt cache and one DNS resolver. */
function createValidateEnvironment({ defaultOptions, runEnvironment }: ValidateContext): RunEnvironment {
  const { dnsServer, timeout } = parseSettings('serve', defaultOptions);
  return {
    ...runEnvironment,
    sharedRobotsCache: new SharedRobotsCache(),
    createDownloader: (settings) =>
      new HttpDownloader({ ...settings, idleConnections: IDLE_CONNECTIONS_PER_CALL }, runEnvironment.connector),
    resolver: createSharedResolver(runEnvironment.resolver ?? new DnsResolver(dnsServer, timeout)),
  };
}

/**
 * A call cannot be resumed, so a failing `resolver` makes its rows `unverified` and does not abort it. `close` does
 * nothing, because another call may be waiting for a lookup; the resolver's child process exits when it is idle.
 */
function createSharedResolver(resolver: HostnameResolver): HostnameResolver {
  async function resolve(hostname: string): Promise<Resolution> {
    const resolution = await resolver.resolve(hostname);
    if (Array.isArray(resolution) || resolution.code !== 'NO_SUCH_HOST') return resolution;
    const resolverState = (await resolver.checkResolver?.(hostname)) ?? 'working';
    return resolverState === 'working' ? resolution : RESOLVER_UNVERIFIED;
  }
  return { resolve, hasResponded: true, close() {} };
}

function toValidateResponse(rows: readonly CheckedRow[], items: ValidateRequest): ValidateResponse {
  const response: ValidateResponse = { http_success: [], http_errors: [], other_errors: [] };
  for (const [index, row] of rows.entries()) {
    const { verdict, reason, status, detail } = row;
    const id = items[index]?.id ?? row.id;
    if (status !== null) {
      response.http_success.push({
        id,
        end_url: row.finalUrl,
        http_status: status,
        robots_ok: row.robotsOk ?? false,
        verdict,
        reason,
      });
    } else if (verdict === 'invalid' || reason === 'unsupported_scheme') {
      response.other_errors.push({ id, message: detail, verdict, reason });
    } else {
      const suggestion = row.suggestion ? `${detail} Try ${row.suggestion}` : detail;
      response.http_errors.push({ id, req_url: row.url, suggestion, verdict, reason });
    }
  }
  return response;
}
