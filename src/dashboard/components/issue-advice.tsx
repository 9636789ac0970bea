import type { SummaryJson } from '../../model/summary.js';
import { formatLabel } from '../labels.js';
import { Badge } from './primitives.js';

export type IssueKindJson = NonNullable<SummaryJson['crawl']>['issue_kinds'][number];

/** The severity of one kind of issue, why it matters and how to fix it. `detail` is that of one occurrence. */
export function IssueAdvice({ rule, detail }: { rule: IssueKindJson; detail?: string }) {
  return (
    <>
      <h2>
        <Badge value={rule.severity} /> {formatLabel(rule.issue)}
      </h2>
      <dl>
        {detail && [<dt key="name">Found</dt>, <dd key="value">{detail}</dd>]}
        <dt>Why</dt>
        <dd>{rule.why}</dd>
        <dt>Fix</dt>
        <dd>{rule.fix}</dd>
      </dl>
    </>
  );
}
