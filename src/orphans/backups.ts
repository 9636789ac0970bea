import { normalizeForComparison } from '../file-sources/file-path.js';

const ARCHIVE = '\\.(?:zip|tar|tgz|tar\\.(?:gz|bz2|xz|zst)|7z|rar)$';
const BACKUP_FILE = new RegExp(
  [
    // Database dumps, and the archives of backup plugins
    '\\.(?:sql(?:\\.(?:gz|bz2|xz|zst|zip))?|wpress|jpa)$',
    // Archives that are named for the site or as a backup, with any date
    `(?:^|/)(?:(?:[^/]*[-_.])?(?:backups?|dump)|site|www|public_html|htdocs|httpdocs|wp-content|db|database)[\\d_.-]*${ARCHIVE}`,
    `(?:^|/)backups?[-_/][^/]*${ARCHIVE}`,
    // Copies of code and configuration, which the server sends as text
    '(?:\\.(?:php|inc|env|ini|conf|config|ya?ml)|htpasswd)(?:[._-](?:bak|backup|old|orig|save|sw[op]|txt)[\\d_.-]*|~)$',
  ].join('|'),
);

/** Returns true if the name of `path` is that of a database dump, a site archive or a copy of server-side code. */
export function isBackup(path: string): boolean {
  return BACKUP_FILE.test(normalizeForComparison(path));
}
