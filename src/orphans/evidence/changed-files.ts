import pLimit from 'p-limit';
import type { ListedFile } from '../../storage/files.js';
import { SourceClock, type TimeSample } from '../source-clock.js';
import type { EvidenceSource } from './evidence-source.js';

const REQUEST_CONCURRENCY = 4;
const CHANGED_REASON = 'It was changed after the crawl began.';
const UNKNOWN_TIME_REASON =
  'It may have changed after the crawl began: the FTP server does not give its exact time in a known time zone.';

/**
 * Marks the files that are newer than what the crawl saw. A file that changed after `site.startedAt` may be linked by now,
 * and one that is newer than the crawled response may contain more links.
 */
export const changedFiles: EvidenceSource = {
  async collect({ site, source, index, usage, responses, signal }) {
    const samples = [...responses.files].flatMap(([path, { lastModifiedMs }]): TimeSample[] => {
      const modifiedMs = index.files.get(path)?.modifiedMs ?? undefined;
      return modifiedMs === undefined || lastModifiedMs === undefined ? [] : [{ path, modifiedMs, lastModifiedMs }];
    });
    const clock = new SourceClock(source, samples, site.startedAt);
    for (const sample of samples) if (clock.isNewerThanResponse(sample)) responses.markStale(sample.path);

    const markChanged = (path: string, reason: string) => {
      responses.deleteFile(path);
      usage.markPossiblyUsed([path], reason);
    };
    const ambiguousFiles: ListedFile[] = [];
    for (const file of index.files.values()) {
      const status = file.modifiedMs === null ? 'unchanged' : clock.getListedStatus(file.modifiedMs);
      if (status === 'changed') markChanged(file.path, CHANGED_REASON);
      else if (status === 'unknown' && usage.isUsed(file.path)) responses.markStale(file.path);
      else if (status === 'unknown') ambiguousFiles.push(file);
    }
    const statuses = await pLimit(REQUEST_CONCURRENCY).map(ambiguousFiles, (file) => {
      signal.throwIfAborted();
      return clock.fetchExactStatus(file);
    });
    for (const [fileIndex, { path }] of ambiguousFiles.entries()) {
      const status = statuses[fileIndex];
      if (status !== 'unchanged') markChanged(path, status === 'changed' ? CHANGED_REASON : UNKNOWN_TIME_REASON);
    }
  },
};
