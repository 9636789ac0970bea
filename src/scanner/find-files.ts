import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import createIgnore, { type Ignore } from 'ignore';
import { decodeAs } from '../parsers/encoding.js';
import { LEDGER_FILE } from '../storage/ledger.js';
import { getErrorCode, UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { toRelativePath } from '../util/relative-path.js';
import { getExtension } from '../util/url.js';
import { getSourceType } from './source-file.js';

/** The files of a scan. Paths are relative to the working directory. */
export interface FoundFiles {
  /** Sorted and distinct. */
  paths: string[];
  unreadableDirectories: { path: string; errorCode: string }[];
}

/** The patterns of the `.gitignore` in the absolute `directory`. */
interface IgnoreFile {
  directory: string;
  patterns: Ignore;
}

const SKIPPED_DIRECTORIES = new Set(['.git', 'node_modules']);
/** The outputs that have the extension of a source file. */
const OUTPUT_NAMES = new Set(['report.html', 'summary.md']);

/**
 * Expands the arguments of `scan`. A file or directory that is named is read even if `.gitignore` matches it.
 *
 * @param inputs Each is a file, a directory or a glob.
 * @throws {UsageError} If an input does not exist, or if there is no file to scan.
 */
export async function findSourceFiles(inputs: readonly string[]): Promise<FoundFiles> {
  const paths = new Set<string>();
  const unreadableDirectories: FoundFiles['unreadableDirectories'] = [];
  const listFiles = (directory: string) =>
    walkDirectory(resolve(directory), readAncestorIgnoreFiles(resolve(directory)), unreadableDirectories);

  for (const input of inputs) {
    let matches: string[];
    if (!existsSync(input)) matches = await expandGlob(input, listFiles);
    else matches = statSync(input).isDirectory() ? [...listFiles(input)].filter(getSourceType) : [input];
    for (const path of matches) paths.add(toRelativePath(path));
  }
  if (paths.size === 0) {
    throw new UsageError(`There is no Markdown, HTML, text, PDF or Office file to scan in ${inputs.join(', ')}.`);
  }
  return { paths: [...paths].sort(), unreadableDirectories };
}

async function expandGlob(glob: string, listFiles: (directory: string) => Iterable<string>): Promise<string[]> {
  if (/^https?:\/\//i.test(glob)) {
    throw new UsageError(`scan takes files. For a site, write: linkledger crawl ${maskPasswords(glob)}`);
  }
  const { default: picomatch } = await import('picomatch');
  const { base, glob: pattern, isGlob } = picomatch.scan(glob.replaceAll(sep, '/'), { unescape: true });
  if (!isGlob) throw new UsageError(`Cannot scan ${glob}: there is no such file or directory.`);
  const isMatch = picomatch(pattern, { dot: true });
  // `docs/**` means the known types, whereas `**/*.rst` asks for another one.
  const hasRequestedType = (path: string) =>
    getSourceType(path) !== undefined ||
    pattern
      .toLowerCase()
      .split(/[.,{}]/)
      .slice(1)
      .includes(getExtension(path));
  const matches = [...(existsSync(base || '.') ? listFiles(base) : [])].filter(
    (path) => hasRequestedType(path) && isMatch(relative(base, path).replaceAll(sep, '/')),
  );
  if (matches.length === 0) throw new UsageError(`No file to scan matches ${glob}.`);
  return matches;
}

/** Yields the absolute path of each file that is not ignored. Symbolic links to directories are not followed. */
function* walkDirectory(
  directory: string,
  inheritedIgnoreFiles: readonly IgnoreFile[],
  unreadableDirectories: FoundFiles['unreadableDirectories'],
): Generator<string> {
  let entries: Dirent[] = [];
  try {
    entries = readdirSync(directory, { withFileTypes: true });
  } catch (error) {
    unreadableDirectories.push({ path: toRelativePath(directory), errorCode: getErrorCode(error) });
  }
  const hasEntry = (entryName: string) => entries.some(({ name }) => name === entryName);
  const ignoreFiles = [...(hasEntry('.gitignore') ? readIgnoreFile(directory) : []), ...inheritedIgnoreFiles];
  const isOutputDirectory = hasEntry(LEDGER_FILE);
  for (const entry of entries) {
    const path = join(directory, entry.name);
    if (isIgnored(path, entry.isDirectory(), ignoreFiles)) continue;
    if (entry.isDirectory()) {
      const isSkipped = SKIPPED_DIRECTORIES.has(entry.name) || (isOutputDirectory && entry.name === 'pages');
      if (!isSkipped) yield* walkDirectory(path, ignoreFiles, unreadableDirectories);
    } else if (!(isOutputDirectory && OUTPUT_NAMES.has(entry.name))) yield path;
  }
}

/** `ignoreFiles` is ordered from the nearest directory up, and the first that has a matching pattern decides. */
function isIgnored(path: string, isDirectory: boolean, ignoreFiles: readonly IgnoreFile[]): boolean {
  for (const { directory, patterns } of ignoreFiles) {
    const relativePath = path.slice(join(directory, sep).length).replaceAll(sep, '/');
    const { ignored, unignored } = patterns.test(isDirectory ? `${relativePath}/` : relativePath);
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** Returns the `.gitignore` files above `start` in its repository; none if they ignore `start` itself. */
function readAncestorIgnoreFiles(start: string): IgnoreFile[] {
  const ancestors: string[] = [];
  let directory = start;
  while (!existsSync(join(directory, '.git')) && dirname(directory) !== directory) {
    directory = dirname(directory);
    ancestors.push(directory);
  }
  // Outside a repository, such as in an extracted archive, the working directory is the root.
  const rootIndex = existsSync(join(directory, '.git')) ? ancestors.length - 1 : ancestors.indexOf(resolve());
  const ignoreFiles = ancestors.slice(0, rootIndex + 1).flatMap(readIgnoreFile);
  return isIgnored(start, true, ignoreFiles) ? [] : ignoreFiles;
}

function readIgnoreFile(directory: string): IgnoreFile[] {
  try {
    const text = decodeAs(readFileSync(join(directory, '.gitignore')), 'UTF-8');
    return [{ directory, patterns: createIgnore({ ignorecase: false, allowRelativePaths: true }).add(text) }];
  } catch {
    // Git also treats a missing or unreadable file as empty.
    return [];
  }
}
