import { posix } from 'node:path';
import { splitFragment } from '../model/fragment.js';
import { type Classification, createUnprobedResult, type Result } from '../model/result.js';
import { maskText } from '../parsers/text.js';
import { MAX_URL_LENGTH, resolveTarget, trimUrl } from '../parsers/url-resolution.js';
import { maskUrlPasswords } from '../util/redaction.js';
import { toRelativePath } from '../util/relative-path.js';
import { percentDecode } from '../util/url.js';
import { FileTree } from './file-tree.js';
import { getSourceType } from './source-file.js';

/** The target of a link in a source file. */
export interface ResolvedLink {
  /** `path` is relative to the working directory. `unresolved` is a link that only a web server can resolve. */
  kind: 'url' | 'path' | 'unresolved';
  target: string;
  /** Without its `#`; null if the link has none. */
  fragment: string | null;
}

const ABSOLUTE_URL = /^(?:[a-z][a-z\d+.-]*:|\/\/)/i;
/** An expression that a site generator replaces: Liquid, Jinja, Hugo, JSX, a template literal, ERB or PHP. */
const TEMPLATE_EXPRESSION = /^\{|\{[{%]|\$\{|<[%?]/;
/** GitHub shows a file under `/owner/repository/blob/branch/`, so `../../issues` is a page of the repository. */
const REPOSITORY_PAGE =
  /^(?:\.\/)?(?:\.\.\/){2,}(?:-\/)?(?:issues|pulls?|merge_requests|wikis?|releases|tags|actions|discussions|commits?|compare|graphs|labels|milestones?|projects|security|blob|tree|raw|fork|stargazers)(?:\/|$)/;
const PAGE_EXTENSIONS = ['.md', '.mdx', '.html'];
const INDEX_NAMES = ['README.md', 'readme.md', 'index.md', 'index.mdx', 'index.html'];
/** Path lookup recurses once for each segment. */
const MAX_PATH_LENGTH = 4096;

/** Resolves the links of source files, and classifies those that name a local path. */
export class LinkResolver {
  readonly #root: string | undefined;
  readonly #fileTree = new FileTree();
  /** The value is undefined for a name that several scanned files have. */
  readonly #pathByName = new Map<string, string | undefined>();

  /**
   * @param root The directory of `--root`.
   * @param sourcePaths The scanned files, among which a moved file is looked for.
   */
  constructor(root: string | undefined, sourcePaths: readonly string[]) {
    this.#root = root === undefined ? undefined : toRelativePath(root);
    for (const path of sourcePaths) {
      const name = posix.basename(path);
      this.#pathByName.set(name, this.#pathByName.has(name) ? undefined : path);
    }
  }

  /** Resolves `rawUrl` in the file `sourcePath`. Returns undefined if it has no target, as for `data:` or a template. */
  resolveLink(rawUrl: string, sourcePath: string): ResolvedLink | undefined {
    if (TEMPLATE_EXPRESSION.test(rawUrl)) return undefined;
    const trimmedUrl = trimUrl(rawUrl);
    // A `#` in a password would split it between the target and the fragment.
    const mayHavePassword = trimmedUrl.includes('@') && !URL.canParse(trimmedUrl, 'https://base.invalid/');
    const [resource, hash] = splitFragment(mayHavePassword ? maskText(trimmedUrl) : trimmedUrl);
    const fragment = hash ? maskUrlPasswords(hash.slice(1, MAX_URL_LENGTH)) : null;
    if (ABSOLUTE_URL.test(resource)) {
      const url = resolveTarget(resource.startsWith('//') ? `https:${resource}` : resource, 'file:///', 'UTF-8');
      return url === undefined ? undefined : { kind: 'url', target: url, fragment };
    }
    const path = this.#resolvePath(
      percentDecode(resource.split('?', 1)[0] ?? '').slice(0, MAX_PATH_LENGTH),
      sourcePath,
    );
    return {
      kind: path === undefined ? 'unresolved' : 'path',
      target: path ?? resource.slice(0, MAX_URL_LENGTH),
      fragment,
    };
  }

  /** Returns the result of a link whose `kind` is not `url`. */
  checkLocalLink({ kind, target }: Pick<ResolvedLink, 'kind' | 'target'>): Result {
    if (kind === 'unresolved') return createUnprobedResult(classifyUnresolvedLink(target));
    const entryType = this.#fileTree.getEntryType(target);
    if (entryType === 'unreadable') {
      return createUnprobedResult({ verdict: 'skipped', reason: 'limit', detail: 'Its directory cannot be read.' });
    }
    if (entryType !== 'missing') return createUnprobedResult({ verdict: 'ok', reason: '', detail: '' });
    const closestPath = this.#fileTree.findClosestPath(target);
    const movedPath = this.#pathByName.get(posix.basename(target));
    const differsInCase = closestPath?.toLowerCase() === target.toLowerCase();
    const suggestion = (movedPath && !differsInCase && this.#isFile(movedPath) ? movedPath : closestPath) ?? '';
    const detail = differsInCase ? 'There is no file with this letter case.' : 'There is no such file.';
    return { ...createUnprobedResult({ verdict: 'broken', reason: 'missing_file', detail }), suggestion };
  }

  /** Returns the Markdown or HTML file that has the anchors of `path`: itself, or a directory's README or index. */
  findAnchorFile(path: string): string | undefined {
    return [path, ...INDEX_NAMES.map((name) => posix.join(path, name))].find(
      (candidate) => /^(?:markdown|mdx|html)$/.test(getSourceType(candidate) ?? '') && this.#isFile(candidate),
    );
  }

  #resolvePath(linkPath: string, sourcePath: string): string | undefined {
    if (linkPath === '') return sourcePath;
    const isRooted = linkPath.startsWith('/');
    const directory = isRooted ? this.#root : posix.dirname(sourcePath);
    if (directory === undefined) return undefined;
    const joinedPath = posix.join(directory, isRooted ? posix.normalize(linkPath) : linkPath).replace(/\/$/, '');
    // A path that leaves the working directory may enter it again.
    const path = joinedPath.startsWith('..') ? toRelativePath(joinedPath) : joinedPath;
    if (this.#fileTree.getEntryType(path) !== 'missing') return path;
    if (REPOSITORY_PAGE.test(linkPath)) return undefined;
    // A site's pages are linked without an extension. GitHub, which renders relative links in Markdown, requires it.
    const isSiteLink = isRooted || getSourceType(sourcePath) !== 'markdown';
    const pagePaths = isSiteLink ? PAGE_EXTENSIONS.map((extension) => path + extension) : [];
    return pagePaths.find((pagePath) => this.#isFile(pagePath)) ?? path;
  }

  #isFile(path: string): boolean {
    return this.#fileTree.getEntryType(path) === 'file';
  }
}

function classifyUnresolvedLink(target: string): Classification {
  return REPOSITORY_PAGE.test(target)
    ? { verdict: 'skipped', reason: 'external', detail: 'It names a page of the repository on its code host.' }
    : { verdict: 'skipped', reason: 'excluded', detail: 'A link that begins with / is checked only with --root.' };
}
