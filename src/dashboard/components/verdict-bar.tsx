import { formatVerdictCounts, type Verdict } from '../../model/result.js';
import { VERDICT_ORDER } from '../../model/views.js';

/** A stacked bar of the count of each verdict. */
export function VerdictBar({ verdicts }: { verdicts: Record<Verdict, number> }) {
  return (
    <div class="verdict-bar" role="img" aria-label={formatVerdictCounts(verdicts) || 'No results yet'}>
      {VERDICT_ORDER.filter((verdict) => verdicts[verdict] > 0).map((verdict) => (
        <span key={verdict} data-tone={verdict} style={{ flexGrow: String(verdicts[verdict]) }} />
      ))}
    </div>
  );
}
