import { formatPath, joinPath } from '../../file-sources/file-path.js';
import type { ApplicationSummary } from '../../model/summary.js';
import type { EvidenceContext } from '../evidence/evidence-source.js';
import type { Installation } from './installations.js';

type SummaryContext = Pick<EvidenceContext, 'index' | 'installations' | 'database'>;

/** Returns, for each installation, the totals of the files that were left out of the results. */
export function summarizeApplications(context: SummaryContext): ApplicationSummary[] {
  return context.installations.all.map((installation) => summarizeInstallation(context, installation)).reverse();
}

function summarizeInstallation(
  { index, installations, database }: SummaryContext,
  installation: Installation,
): ApplicationSummary {
  const { application, root } = installation;
  // The dump does not say which of several copies its settings belong to.
  const isOnlyCopy = installations.all.filter((other) => other.application === application).length === 1;
  const activeNames = new Set([...(database.wordpress?.activeExtensions ?? [])].map((name) => name.toLowerCase()));
  const directories = new Map<string, ApplicationSummary['directories'][number]>();
  for (const [path, { installation: owner, kind, prefix }] of installations.files) {
    if (owner !== installation || (kind !== 'core' && kind !== 'extension')) continue;
    const name = kind === 'extension' ? application.activatablePath?.exec(prefix)?.[1] : undefined;
    const isInactive = isOnlyCopy && activeNames.size > 0 && name !== undefined && !activeNames.has(name);
    const directory = name === undefined && !prefix.endsWith('/') ? '' : prefix.replace(/\/$/, '');
    // Active themes and plugins are totalled by their parent directory.
    const key = name === undefined || isInactive ? directory : directory.slice(0, -name.length - 1);
    const totals = directories.get(key) ?? {
      path: formatPath(joinPath(root, key)) || '.',
      count: 0,
      bytes: 0,
      isInactive,
    };
    totals.count++;
    totals.bytes += index.files.get(path)?.size ?? 0;
    directories.set(key, totals);
  }
  return {
    name: application.name,
    root: formatPath(root) || '.',
    directories: [...directories.values()].sort((left, right) => (left.path < right.path ? -1 : 1)),
    dumpCreatedAt: Number.isFinite(database.createdMs) ? new Date(database.createdMs).toISOString() : null,
  };
}
