import { useState } from 'preact/hooks';
import type { LinkedUrl, Range } from '../../model/views.js';
import { formatCount, formatNumber } from '../../util/format.js';
import { getRowHref } from '../routing.js';
import { Badge, Notice, UrlText } from './primitives.js';

interface LinkListProps {
  title: string;
  /** The count in the ledger, which may exceed the length of `linkedUrls` in a report. */
  totalCount: number | undefined;
  linkedUrls: LinkedUrl[];
  siteUrl: string | undefined;
  /** Returns `range` of `linkedUrls` with their `links`, which the later ones lack. */
  loadRange?: ((range: Range) => Promise<LinkedUrl[]>) | undefined;
}

const INITIAL_COUNT = 8;
const COUNT_INCREMENT = 200;

/** The pages that link to a row, or the URLs that it links to, each with the text and element of every link. */
export function LinkList({ title, totalCount = 0, linkedUrls, siteUrl, loadRange }: LinkListProps) {
  const [visibleCount, setVisibleCount] = useState(INITIAL_COUNT);
  const [loadedUrls, setLoadedUrls] = useState<ReadonlyMap<number, LinkedUrl>>(new Map());
  const [error, setError] = useState('');
  const count = Math.max(totalCount, linkedUrls.length);
  if (count === 0) return null;

  async function showMore(): Promise<void> {
    const rows = (await loadRange?.({ offset: visibleCount, limit: COUNT_INCREMENT })) ?? [];
    setLoadedUrls(new Map([...loadedUrls, ...rows.map((row) => [row.id, row] as const)]));
    setVisibleCount(visibleCount + COUNT_INCREMENT);
    setError('');
  }
  const visibleUrls = linkedUrls.slice(0, visibleCount).map((linkedUrl) => loadedUrls.get(linkedUrl.id) ?? linkedUrl);
  const hiddenCount = linkedUrls.length - visibleUrls.length;
  const withoutTextCount = loadRange ? 0 : linkedUrls.filter(({ links }) => !links).length;
  return (
    <section aria-label={title}>
      <h3>
        {title} <span class="muted">{formatNumber(count)}</span>
      </h3>
      {withoutTextCount > 0 && (
        <p class="muted">This report has no link text for {formatNumber(withoutTextCount)} of these.</p>
      )}
      <ul class="linked-urls">
        {visibleUrls.map((linkedUrl) => (
          <LinkedUrlItem key={linkedUrl.id} linkedUrl={linkedUrl} siteUrl={siteUrl} />
        ))}
      </ul>
      {error && <Notice tone="broken">{error}</Notice>}
      {hiddenCount > 0 && (
        <button type="button" class="button" onClick={() => showMore().catch(({ message }) => setError(message))}>
          Show {formatNumber(Math.min(hiddenCount, COUNT_INCREMENT))} more
        </button>
      )}
      {count > linkedUrls.length && (
        <p class="muted">{formatCount(count - linkedUrls.length, 'more is', 'more are')} not listed here.</p>
      )}
    </section>
  );
}

function LinkedUrlItem({ linkedUrl, siteUrl }: { linkedUrl: LinkedUrl; siteUrl: string | undefined }) {
  return (
    <li>
      <a href={getRowHref(linkedUrl)}>
        <UrlText url={linkedUrl.url} siteUrl={siteUrl} />
        {linkedUrl.verdict !== 'ok' && <Badge value={linkedUrl.verdict} />}
        {linkedUrl.links?.map(({ text, element }) => (
          <span key={`${element} ${text}`} class="link-text">
            <code>{element}</code> {text && <q>{text}</q>}
          </span>
        ))}
      </a>
    </li>
  );
}
