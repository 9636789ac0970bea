import type { ApplicationSummary } from '../model/summary.js';
import { formatBytes, formatNumber } from '../util/format.js';

/** Formats the lines of the closing summary that describe an application: one for each of its directories. */
export function formatApplicationLines({ name, root, directories, dumpCreatedAt }: ApplicationSummary): string[] {
  const width = Math.max(0, ...directories.map(({ count }) => formatNumber(count).length));
  return [
    `${name} is installed in ${root === '.' ? 'the root' : `${root}/`}. Its own files are not listed:`,
    ...directories.map(({ path, count, bytes, isInactive }) => {
      const label = `${path}${path.endsWith('.php') ? '' : '/'}${isInactive ? '  (inactive)' : ''}`;
      return `  ${formatNumber(count).padStart(width)}  ${formatBytes(bytes).padStart(8)}  ${label}`;
    }),
    dumpCreatedAt
      ? `The database dump is of ${dumpCreatedAt.slice(0, 10)}; it shows no later edit.`
      : 'Its database may use any upload. Give --db-dump to find the unused ones.',
  ];
}
