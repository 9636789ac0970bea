import type { SummaryJson } from '../../model/summary.js';
import { formatCount } from '../../util/format.js';
import { formatLabel } from '../labels.js';
import { getRowHref, getViewHref } from '../routing.js';
import { UrlText } from './primitives.js';

type FindingJson = NonNullable<SummaryJson['crawl']>['top_findings'][number];

/** The broken links and errors of an audited crawl, in the order in which they affect visitors. */
export function TopFindings({ findings }: { findings: FindingJson[] }) {
  return (
    <>
      <header>
        <h2>Fix first</h2>
        <span class="muted">What visitors meet on the most pages</span>
      </header>
      <ol class="top-problems">
        {findings.map((finding) => (
          <FindingItem key={`${finding.url} ${finding.detail}`} finding={finding} siblings={findings} />
        ))}
      </ol>
    </>
  );
}

function FindingItem({ finding, siblings }: { finding: FindingJson; siblings: FindingJson[] }) {
  const { kind, url, detail, pages, hidden } = finding;
  const href = kind === 'broken_link' ? getRowHref({ url }) : getViewHref('issues', { kind, url, issue: detail });
  return (
    <li>
      <a href={href}>
        <UrlText url={url} siblings={siblings} />
        <span class="link-count">{formatCount(pages, 'page')}</span>
        <span class="cause" data-tone={hidden ? 'warning' : 'error'}>
          <b>{hidden ? 'Hidden link' : formatLabel(kind)}</b> {detail}
        </span>
      </a>
    </li>
  );
}
