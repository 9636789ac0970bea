import { type FileRole, getFileRole } from '../file-roles.js';
import { listPathAliases } from '../path-aliases.js';
import type { EvidenceSource } from './evidence-source.js';

const REASON_BY_ROLE: Record<Exclude<FileRole, 'convention'>, string> = {
  code: 'It is server-side code.',
  configuration: 'It is configuration or a hidden file.',
  database: 'It is a database.',
  error_page: 'It looks like an error page, which the server shows by itself.',
  subscription: 'It looks like a feed or a service worker, which programs fetch with no link.',
};

/** Marks the files that need no link, because of their role or because `--keep-list` matches them. */
export const rolesAndKeepList: EvidenceSource = {
  collect({ source, index, urlMatcher, mounts, installations, usage, isKept }) {
    for (const [path, alias] of listPathAliases(index, urlMatcher, mounts)) {
      const role = installations.isStrayBackup(path) ? undefined : getFileRole(alias);
      if (role === 'convention' || isKept(alias, source.root)) usage.markUsed(path);
      else if (role) usage.markPossiblyUsed([path], REASON_BY_ROLE[role]);
    }
  },
};
