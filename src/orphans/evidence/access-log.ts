import { formatNumber } from '../../util/format.js';
import { MAX_UNMATCHED_URLS } from '../access-log/hit-counter.js';
import { getSitePath } from '../crawled-site.js';
import type { EvidenceSource } from './evidence-source.js';

/** Marks the files that `--access-log` shows a successful request for. */
export const loggedRequests: EvidenceSource = {
  collect({ accessLog, usage, references, responses }) {
    if (!accessLog) return;
    const { visitedPaths, hitsByPath, candidatePaths, unmatchedUrls } = accessLog;
    for (const path of visitedPaths) usage.markUsed(path);
    usage.markPossiblyUsed(hitsByPath.keys(), 'Only search bots requested it in the access log.');
    usage.markPossiblyUsed(candidatePaths, 'A request in the access log may have been for it.');
    for (const href of unmatchedUrls) {
      const url = new URL(href);
      responses.addUrlPath(getSitePath(url), false);
      references.addIndirectTargets(url, href);
    }
    if (unmatchedUrls.size < MAX_UNMATCHED_URLS) return;
    usage.addUncertaintyReason(
      `The access log has successful requests for at least ${formatNumber(MAX_UNMATCHED_URLS)} files that the source lacks. Check that it is this site's log, or add --map.`,
    );
  },
};
