import { isIP } from 'node:net';
import { parse as parseHostname } from 'tldts';
import { ArchiveClient } from '../checker/archive-client.js';
import type { RunContext } from '../engine/run-context.js';
import type { Result } from '../model/result.js';
import { ArchiveUrlStore } from '../storage/archive-urls.js';
import { formatCount } from '../util/format.js';
import { isPrivateIp } from '../util/ip-address.js';
import { toDisplayUrl, withScheme } from '../util/schemeless-url.js';
import { getBareHostname, stripCredentials } from '../util/url.js';

type ArchiveContext = Pick<RunContext, 'db' | 'runId' | 'network' | 'transactions' | 'signal' | 'logNotice'>;

const MAX_CONSECUTIVE_FAILURES = 3;

/**
 * Stores the `archive_url` of each broken or suspect URL that has not been looked up. It runs once every verdict is
 * stored, so the archive can neither delay nor change one.
 *
 * @param apiUrl The value of `--archive-api`.
 * @param onResult Called for every broken or suspect URL, whether or not its lookup succeeds.
 */
export async function lookUpArchivedCopies(
  context: ArchiveContext,
  apiUrl: string | undefined,
  onResult: ((urlId: number, result: Result) => Promise<void>) | undefined,
): Promise<void> {
  const { db, runId, network, transactions, signal } = context;
  transactions.flushDeferred();
  const store = new ArchiveUrlStore(db, runId);
  const { fetchWithRedirects, allowPrivateInput: allowPrivateIp } = network;
  const client = new ArchiveClient({ fetchWithRedirects, apiUrl, allowPrivateIp, signal });
  let pendingCount = store.countPending();
  if (pendingCount > 0) context.logNotice(`Looking up ${formatCount(pendingCount, 'URL')} in the archive.`);

  let failureCount = 0;
  let lastErrorMessage = '';
  for (const { urlId, url, result } of store.readFailedUrls()) {
    if (result.archiveUrl === undefined && failureCount < MAX_CONSECUTIVE_FAILURES) {
      const isConfidential =
        stripCredentials(url) !== url || (client.isWayback && isInternalUrl(withScheme(url), store));
      const lookup = isConfidential ? { archiveUrl: '' } : await client.findSnapshot(toDisplayUrl(url));
      if ('archiveUrl' in lookup) {
        result.archiveUrl = lookup.archiveUrl;
        transactions.write(() => store.setArchiveUrl(urlId, lookup.archiveUrl));
        pendingCount--;
        if (!isConfidential) failureCount = 0;
      } else {
        failureCount++;
        lastErrorMessage = lookup.errorMessage;
      }
    }
    await onResult?.(urlId, result);
  }
  if (pendingCount > 0) {
    context.logNotice(`The archive lookup failed for ${formatCount(pendingCount, 'URL')}. ${lastErrorMessage}`);
  }
}

/** Returns true for a URL that a public archive cannot have, and so must not be told about. */
function isInternalUrl(url: URL, store: ArchiveUrlStore): boolean {
  const hostname = getBareHostname(url);
  if (isIP(hostname)) return isPrivateIp(hostname);
  return (
    !parseHostname(hostname).isIcann ||
    ['https:', 'http:', 'ftp:'].some((scheme) => store.isPrivateOrigin(`${scheme}//${url.host}`))
  );
}
