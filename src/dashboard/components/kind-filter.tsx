import { formatLabel } from '../labels.js';
import { getUpdatedHref } from '../routing.js';
import { FilterChip } from './primitives.js';

interface KindFilterProps {
  kinds: { kind: string; count: number; tone: string }[];
  selectedKind: string;
}

/** One chip for each kind of issue or change. */
export function KindFilter({ kinds, selectedKind }: KindFilterProps) {
  return (
    <nav class="toolbar chips" aria-label="Filter by kind">
      {kinds.map(({ kind, count, tone }) => (
        <FilterChip
          key={kind}
          label={formatLabel(kind)}
          tone={tone}
          count={count}
          isActive={kind === selectedKind}
          href={getUpdatedHref({ kind, ...(kind !== selectedKind && { url: undefined, issue: undefined }) })}
        />
      ))}
    </nav>
  );
}
