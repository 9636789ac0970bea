import { formatPath, getDirname, normalizeForComparison } from '../../file-sources/file-path.js';
import { isIndexPage } from '../file-roles.js';
import type { EvidenceSource } from './evidence-source.js';

/** Marks the files of directories that may be in use in ways that a crawl of this site cannot show. */
export const unverifiableDirectories: EvidenceSource = {
  collect({ index, directories, usage, responses }) {
    for (const { path, linkKind } of index.files.values()) {
      const directory = getDirname(path);
      if (isIndexPage(path) && responses.hasReachedDirectory(directory)) {
        usage.markPossiblyUsed([path], "It is an index page, which the server sends for its directory's URL.");
      } else if (isIndexPage(path)) {
        const reason = `No link leads into ${formatPath(directory)}/, which has its own index page and may be another site.`;
        usage.markPossiblyUsed(index.listFilesBelow(directory), reason);
      }
      if (linkKind && linkKind !== 'file') {
        usage.markPossiblyUsed([path], 'It is a symbolic link, and its target may be a directory.');
      }
    }
    for (const { path } of directories.filter((directory) => directory.errorMessage)) {
      const files = index.byDirectory.get(normalizeForComparison(path));
      usage.markPossiblyUsed(files, 'Its directory could not be listed completely.');
    }
  },
};
