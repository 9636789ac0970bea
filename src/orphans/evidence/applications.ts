import pLimit from 'p-limit';
import { formatPath } from '../../file-sources/file-path.js';
import { decodePage } from '../../parsers/encoding.js';
import { isBackup } from '../backups.js';
import { findCodeReferences } from '../code-references.js';
import { listDecodings, NameFinder } from '../database/name-finder.js';
import { FileIndex } from '../file-index.js';
import { isExcludedFromScan } from '../file-roles.js';
import { OriginalFinder } from '../original-finder.js';
import { PathMultimap } from '../path-indexes.js';
import { ReferenceTracer } from '../reference-tracer.js';
import { UrlMatcher } from '../url-matcher.js';
import type { EvidenceContext, EvidenceSource } from './evidence-source.js';
import { describeReadErrors, readContent } from './source-code.js';

const CODE_FILE = /\.(?:php|inc|module|theme|twig|mustache|html?|css|less|m?js|json|ya?ml|xml)$/i;
/** A call of a WordPress function such as `wp_get_attachment_image` with a literal id. */
const ATTACHMENT_CALL = /_attach(?:ment|ed)\w{0,30}\s{0,9}\(\s{0,9}["']?(\d+)/g;
const READ_CONCURRENCY = 4;
const BACKUP_NOTE = 'Security risk: it looks like a backup or a dump, which anyone who guesses its URL may download.';

/**
 * Removes the files of each installed application from the results, joins each upload with its sizes and formats, and
 * flags the backups. It must precede every source that marks files, so that the application's code is not traced.
 */
export const applicationFiles: EvidenceSource = {
  collect({ index, urlMatcher, installations, usage, responses }) {
    const programPaths: string[] = [];
    const uploadsByKey = new PathMultimap();
    for (const [path, { kind, uploadKey }] of installations.files) {
      if (kind === 'core' || kind === 'extension') programPaths.push(path);
      if (uploadKey !== undefined) uploadsByKey.add(uploadKey, path);
    }
    for (const path of programPaths) usage.exclude(path);
    for (const path of programPaths) {
      const linkTarget = index.files.get(path)?.linkTarget;
      for (const target of linkTarget ? urlMatcher.followSymlinks(linkTarget) : []) usage.markUsed(target);
    }
    responses.addReachedDirectories(programPaths);
    for (const paths of uploadsByKey.values()) usage.addGroup(paths);
    for (const path of index.files.keys()) if (isBackup(path)) usage.addNote(path, BACKUP_NOTE);
  },
};

/** Marks the files in the directories that an application or its plugins manage without a record in the database. */
export const applicationData: EvidenceSource = {
  collect({ installations, usage }) {
    for (const [path, { installation, kind }] of installations.files) {
      if (kind !== 'data') continue;
      usage.markPossiblyUsed([path], `${installation.application.name} or a plugin manages its directory.`);
    }
  },
};

/**
 * Reads the code of themes and plugins, and marks the files that it names. Such code builds the names of uploads from
 * database rows, so only a literal name counts for an upload; a computed name counts for any other file.
 */
export const extensionCode: EvidenceSource = {
  skipIfUncertain: true,
  async collect(context) {
    const { source, index, installations, usage, signal } = context;
    const paths = [...installations.files]
      .filter(([path, { kind }]) => kind === 'extension' && CODE_FILE.test(path) && !isExcludedFromScan(path))
      .map(([path]) => path)
      .filter((path) => !['folder', 'unknown'].includes(index.files.get(path)?.linkKind ?? ''));
    if (paths.length === 0) return;
    const scanCode = createCodeScanner(context);
    const readErrors: string[] = [];
    const limit = pLimit(READ_CONCURRENCY);
    for (let start = 0; start < paths.length; start += 2 * READ_CONCURRENCY) {
      signal.throwIfAborted();
      const results = await limit.map(paths.slice(start, start + 2 * READ_CONCURRENCY), async (path) => ({
        path,
        content: await readContent(source, { path, size: index.files.get(path)?.size ?? 0, mode: 'code' }),
      }));
      for (const { path, content } of results) {
        if ('bytes' in content) scanCode(decodePage(content.bytes, ''), path);
        else if (!index.files.get(path)?.isIgnored) readErrors.push(`${formatPath(path)}. ${content.errorMessage}`);
      }
    }
    if (readErrors.length > 0) usage.addUncertaintyReason(describeReadErrors(readErrors));
  },
};

function createCodeScanner(context: EvidenceContext): (code: string, path: string) => void {
  const { index, mounts, installations, database, usage } = context;
  const unusedFiles = [...index.files.values()].filter(({ path }) => !usage.isUsed(path));
  const uploads = unusedFiles.filter(({ path }) => installations.files.get(path)?.kind === 'upload');
  const otherFiles = unusedFiles.filter(
    ({ path }) => !installations.files.has(path) && !installations.isStrayBackup(path) && !usage.getReason(path),
  );
  const otherIndex = new FileIndex(otherFiles);
  const references = new ReferenceTracer({
    ...context,
    index: otherIndex,
    urlMatcher: new UrlMatcher(otherIndex, mounts),
    originals: new OriginalFinder(otherIndex, mounts),
  });
  let referrer = '';
  const nameFinder = new NameFinder(new FileIndex(uploads), (paths) =>
    usage.markPossiblyUsed(paths, `Its name is in ${formatPath(referrer)}`),
  );
  return (code, path) => {
    referrer = path;
    for (const [, id] of code.matchAll(ATTACHMENT_CALL)) {
      usage.markPossiblyUsed(database.getAttachmentPaths(Number(id)), `Its attachment id is in ${formatPath(path)}`);
    }
    for (const text of listDecodings(code)) nameFinder.search(text);
    if (otherFiles.length === 0) return;
    references.addPathReferences(findCodeReferences(code), path);
    references.addAssembledNames();
  };
}
