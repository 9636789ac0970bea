import type { ContentFingerprint } from '../model/content-fingerprint.js';
import type { LedgerDatabase } from './ledger.js';
import { BATCH_ROWS, displayUrlSql } from './query.js';

/** A URL whose content hash differs from the one that was last recorded for it. */
export interface ContentDifference {
  urlId: number;
  url: string;
  status: number | null;
  before: ContentFingerprint;
  after: ContentFingerprint;
}

type DifferenceRow = [number, string, number | null, string, string | null, string, string | null];

// The earlier hash may be several runs old: a URL has none in a run in which it failed.
const DIFFERENCES_SQL = `
SELECT r.address_id, ${displayUrlSql('a')}, r.status, p.content_hash, p.content_sketch, r.content_hash, r.content_sketch
FROM results r CROSS JOIN results p ON p.address_id = r.address_id AND p.run = (
  SELECT max(runs.id) FROM runs CROSS JOIN results e ON e.run = runs.id AND e.address_id = r.address_id
  WHERE runs.id <= @since AND state = 'finished' AND e.content_hash IS NOT NULL)
CROSS JOIN addresses a ON a.id = r.address_id
WHERE r.run = @runId AND r.address_id > @after AND r.content_hash <> p.content_hash
ORDER BY r.address_id LIMIT ${BATCH_ROWS}`;

/** Yields, in batches, the URLs of run `runId` whose content hash differs from the last one up to run `since`. */
export function* readContentDifferences(
  db: LedgerDatabase,
  runId: number,
  since: number,
): Generator<ContentDifference[]> {
  const select = db.prepare<[object], DifferenceRow>(DIFFERENCES_SQL).raw();
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows = select.all({ runId, since, after });
    yield rows.map(([urlId, url, status, hashBefore, sketchBefore, hashAfter, sketchAfter]) => ({
      urlId,
      url,
      status,
      before: { contentHash: hashBefore, contentSketch: sketchBefore ?? undefined },
      after: { contentHash: hashAfter, contentSketch: sketchAfter ?? undefined },
    }));
    after = rows.at(-1)?.[0];
  }
}
