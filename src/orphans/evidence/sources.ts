import { loggedRequests } from './access-log.js';
import { applicationData, applicationFiles, extensionCode } from './applications.js';
import { changedFiles } from './changed-files.js';
import { crawledUrls, crawlGaps, crawlReferences } from './crawl.js';
import { databaseRows, unreadCustomDatabase, unreadDatabases } from './database.js';
import { unverifiableDirectories } from './directories.js';
import { documentRoot } from './document-root.js';
import { errorPage } from './error-page.js';
import type { EvidenceSource } from './evidence-source.js';
import { keyFiles } from './key-files.js';
import { rolesAndKeepList } from './roles-and-keep-list.js';
import { sourceCode } from './source-code.js';

/**
 * Every evidence source, in the order of execution. The order is visible in the output: a file's `why` is the first
 * reason that it was given, or else the first uncertainty reason.
 */
export const EVIDENCE_SOURCES: readonly EvidenceSource[] = [
  applicationFiles,
  // Before the others, because it fills `responses`, which they read.
  crawledUrls,
  rolesAndKeepList,
  changedFiles,
  applicationData,
  crawlReferences,
  unverifiableDirectories,
  documentRoot,
  // After `documentRoot`, which must not count the logged URLs of files that were deleted since.
  loggedRequests,
  crawlGaps,
  databaseRows,
  extensionCode,
  keyFiles,
  errorPage,
  // Late, because it reads every file that an earlier source marked.
  sourceCode,
  // After `sourceCode`, because the files that they mark need not be read.
  unreadDatabases,
  unreadCustomDatabase,
];
