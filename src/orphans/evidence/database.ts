import { formatPath, normalizeForComparison } from '../../file-sources/file-path.js';
import { getUrlPaths } from '../../file-sources/mounts.js';
import { WORDPRESS } from '../applications/application-table.js';
import type { Installation } from '../applications/installations.js';
import { getSitePath } from '../crawled-site.js';
import type { EvidenceContext, EvidenceSource } from './evidence-source.js';

const UPLOAD_DIRECTORY = /(?:^|\/)(?:[^/]*upload[^/]*|attachments?|(?:user)?files|media|storage)\//i;
const NEWER_REASON = 'It is newer than the database dump, which may lack the rows that use it.';

/** Marks the files that the rows of `--db-dump` refer to, and the files that are too new for it to know. */
export const databaseRows: EvidenceSource = {
  async collect({ index, installations, database, usage, signal }) {
    if (database.paths.length === 0) return;
    await database.read(signal);
    for (const { path, modifiedMs } of index.files.values()) {
      const isNewer = modifiedMs !== null && modifiedMs > database.createdMs;
      if (isNewer && !installations.isStrayBackup(path)) usage.markPossiblyUsed([path], NEWER_REASON);
    }
  },
};

/**
 * Marks every file that an application's database may use, unless a complete dump of that database was read. A draft
 * may link to any file of the site, so this includes the files outside the application, except backups.
 */
export const unreadDatabases: EvidenceSource = {
  collect(context) {
    const { index, installations, usage } = context;
    const reasons = new Map<Installation, string>();
    for (const installation of installations.all) {
      const reason = describeMissingDump(context, installation);
      if (reason) reasons.set(installation, reason);
    }
    const [firstReason] = reasons.values();
    for (const path of firstReason ? index.files.keys() : []) {
      const installation = installations.files.get(path)?.installation;
      const reason = installation ? reasons.get(installation) : firstReason;
      if (reason && !installations.isStrayBackup(path)) usage.markPossiblyUsed([path], reason);
    }
  },
};

/** Marks the uploads of a site whose own code connects to a database server, unless a dump was given. */
export const unreadCustomDatabase: EvidenceSource = {
  collect({ index, database: { clientPath, paths }, usage }) {
    if (clientPath === undefined || paths.length > 0) return;
    usage.markPossiblyUsed(
      [...index.files.keys()].filter((path) => UPLOAD_DIRECTORY.test(path)),
      `The database that ${formatPath(clientPath)} connects to may use it. Give --db-dump to decide.`,
    );
  },
};

/** Returns why the dumps do not account for the uploads of `installation`, or undefined if they do. */
function describeMissingDump(
  context: Pick<EvidenceContext, 'installations' | 'database' | 'responses' | 'urlMatcher' | 'mounts'>,
  installation: Installation,
): string | undefined {
  const { database } = context;
  const { application, root } = installation;
  const subject = `The database of ${application.name}${root && ` in ${formatPath(root)}/`} may use it`;
  if (database.paths.length === 0) return `${subject}. Give --db-dump to decide.`;
  const missingTables = findMissingTables(database.tableNames, listExpectedTables(context, installation));
  if (missingTables.length > 0) {
    return `${subject}, and --db-dump lacks its ${missingTables.join(', ')}. Give a dump of the whole database.`;
  }
  if (hasSiteUrl(context, installation) && namesUploads(context, installation)) return undefined;
  return `${subject}, and --db-dump does not match its files. Give a complete, current dump of that database.`;
}

/** Each further site of a WordPress network has its own upload directory and tables, both named by its id. */
function listExpectedTables(
  { installations }: Pick<EvidenceContext, 'installations'>,
  installation: Installation,
): string[] {
  const tables = new Set(installation.application.tables);
  for (const { installation: owner, uploadKey = '' } of installations.files.values()) {
    const siteId = owner === installation ? /\/uploads\/sites\/(\d+)\//.exec(uploadKey)?.[1] : undefined;
    if (siteId) for (const table of ['posts', 'postmeta', 'options']) tables.add(`${siteId}_${table}`);
  }
  return [...tables];
}

/** Returns the fewest of `expectedTables` that are missing under any one prefix. */
function findMissingTables(tableNames: ReadonlySet<string>, expectedTables: readonly string[]): readonly string[] {
  const [firstTable = ''] = expectedTables;
  const prefixes = [...tableNames]
    .filter((name) => name.endsWith(firstTable))
    .map((name) => name.slice(0, -firstTable.length));
  const candidates = prefixes.map((prefix) => expectedTables.filter((table) => !tableNames.has(prefix + table)));
  const [missingTables = expectedTables] = candidates.sort((left, right) => left.length - right.length);
  return missingTables.map((table) => `table ${table}`);
}

/** Two copies of a site have the same uploads, so only the site's URL shows which one a dump belongs to. */
function hasSiteUrl(
  { installations, database, mounts }: Pick<EvidenceContext, 'installations' | 'database' | 'mounts'>,
  { application, root }: Installation,
): boolean {
  if (installations.all.filter((other) => other.application === application).length === 1) return true;
  const siteUrls = application === WORDPRESS ? (database.wordpress?.siteUrls ?? []) : [];
  return siteUrls
    .flatMap((siteUrl) => URL.parse(siteUrl) ?? [])
    .some((url) => getUrlPaths(mounts, root).includes(normalizeForComparison(getSitePath(url))));
}

/** Returns true if the dumps name an upload of `installation`, and at least half of those that the crawl received. */
function namesUploads(
  { installations, database, responses, urlMatcher }: Parameters<typeof describeMissingDump>[0],
  installation: Installation,
): boolean {
  const getUploadKey = (path: string) => {
    const file = installations.files.get(path);
    return file?.installation === installation && file.uploadKey !== undefined ? [file.uploadKey] : [];
  };
  const namedKeys = new Set([...database.namedPaths].flatMap(getUploadKey));
  const servedPaths = [...responses.urlPaths.keys()].flatMap((urlPath) => urlMatcher.match(urlPath).files);
  const servedKeys = [...new Set(servedPaths.flatMap(getUploadKey))];
  return namedKeys.size > 0 && servedKeys.filter((key) => namedKeys.has(key)).length * 2 >= servedKeys.length;
}
