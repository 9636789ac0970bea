import { formatNumber } from '../../util/format.js';

interface CountItem {
  label: string;
  count: number;
  href: string;
  tone?: string;
  /** Displayed instead of `count`. */
  formattedCount?: string;
  isActive?: boolean;
}

/** A bar chart of `items`, each of which links to its rows. Renders nothing if every count is 0. */
export function CountCard({ title, items }: { title: string; items: CountItem[] }) {
  const visibleItems = items.filter(({ count }) => count > 0);
  if (visibleItems.length === 0) return null;
  const maxCount = Math.max(...visibleItems.map(({ count }) => count));
  return (
    <section class="card list-card">
      <header>
        <h2>{title}</h2>
      </header>
      <ul>
        {visibleItems.map(({ label, count, href, tone, formattedCount, isActive }) => (
          <li key={href}>
            <a class="count-link" href={href} data-tone={tone} aria-current={isActive}>
              {label} <b>{formattedCount ?? formatNumber(count)}</b>
              <span class="meter" style={{ width: `${(100 * count) / maxCount}%` }} />
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}
