import {
  getBasename,
  getDirname,
  joinPath,
  normalizeForComparison,
  pathFromUrl,
} from '../../file-sources/file-path.js';
import { getRelativePath } from '../../file-sources/mounts.js';
import { isBackup } from '../backups.js';
import type { PathAlias } from '../path-aliases.js';
import { hasPathSuffix } from '../path-segments.js';
import { APPLICATIONS, type Application } from './application-table.js';

/** One copy of an application in the listing. */
export interface Installation {
  readonly application: Application;
  /** The normalized path of its directory. */
  readonly root: string;
}

/** A file that belongs to an installation. The kinds are those of the patterns in `Application`. */
export interface ApplicationFile {
  readonly installation: Installation;
  readonly kind: 'core' | 'extension' | 'upload' | 'data';
  /** The part of its normalized path, relative to the installation's root, that the pattern matched. */
  readonly prefix: string;
  /** For an upload, a key that the original and its sizes and formats share. */
  readonly uploadKey: string | undefined;
}

const MARKER_NAMES = new Set(APPLICATIONS.flatMap(({ markers }) => markers.map(getBasename)));

/** The applications that are installed in a listing, and the files that belong to each. */
export class Installations {
  /** The innermost first. */
  readonly all: readonly Installation[];
  readonly #files = new Map<string, ApplicationFile>();

  /** `listAliases` yields each listed file with each path at which the site may serve it. */
  constructor(listAliases: () => Iterable<PathAlias>) {
    this.all = findInstallations(listAliases());
    for (const [path, alias] of this.all.length > 0 ? listAliases() : []) {
      const file = this.#files.has(path) ? undefined : this.#classifyPath(normalizeForComparison(alias));
      if (file) this.#files.set(path, file);
    }
  }

  /** By listed path. */
  get files(): ReadonlyMap<string, ApplicationFile> {
    return this.#files;
  }

  /** Returns true if `path` is a backup beside an application, which keeps its live data in a database server. */
  isStrayBackup(path: string): boolean {
    return this.all.length > 0 && !this.#files.has(path) && isBackup(path);
  }

  /**
   * Returns true if the path reference `reference` names a whole upload directory or one above it. Applications put
   * such base URLs into every page, and they say nothing about any one upload.
   */
  isBaseReference(reference: string): boolean {
    if (this.all.length === 0) return false;
    const path = normalizeForComparison(pathFromUrl(reference))
      .replace(/^\/\/[^/]*|^\/|\/\*?$/g, '')
      .replace(/^\//, '');
    return this.all.some(({ application: { uploadDirectory }, root }) =>
      [uploadDirectory, getDirname(uploadDirectory)].some(
        (directory) => directory !== '' && (path === directory || getRelativePath(root, path) === directory),
      ),
    );
  }

  #classifyPath(path: string): ApplicationFile | undefined {
    for (const installation of this.all) {
      const { application, root } = installation;
      const siblingPath = root === '' ? undefined : getRelativePath(getDirname(root), path);
      const relativePath = getRelativePath(root, path) ?? (siblingPath && `../${siblingPath}`);
      if (!relativePath) continue;
      for (const kind of ['core', 'extension', 'upload', 'data'] as const) {
        const prefix = application[`${kind}Path`].exec(relativePath)?.[0];
        if (prefix === undefined) continue;
        const uploadKey = kind === 'upload' ? getUploadKey(installation, relativePath) : undefined;
        return { installation, kind, prefix, uploadKey };
      }
    }
    return undefined;
  }
}

function getUploadKey({ application, root }: Installation, relativePath: string): string {
  return joinPath(
    root,
    application.derivativeMarkers.reduce((path, marker) => path.replace(marker, ''), relativePath),
  );
}

function findInstallations(aliases: Iterable<PathAlias>): Installation[] {
  const installations = new Map<string, Installation>();
  for (const [, alias] of aliases) {
    if (!MARKER_NAMES.has(getBasename(alias).toLowerCase())) continue;
    const path = normalizeForComparison(alias);
    for (const application of APPLICATIONS) {
      const marker = application.markers.find((candidate) => hasPathSuffix(path, candidate));
      if (marker === undefined) continue;
      const root = path.slice(0, -marker.length).replace(/\/$/, '');
      // A mapped directory outside the source is recognized by its URL path.
      if (!root.startsWith('..')) installations.set(`${application.name}/${root}`, { application, root });
    }
  }
  const candidates = [...installations.values()];
  // Drupal 8 has the marker of Drupal 7 in `core/`, and a plugin may ship a copy of a marker.
  const isPartOfAnother = (inner: Installation) =>
    candidates.some(({ application, root }) => {
      const relativePath = getRelativePath(root, inner.root);
      return relativePath && (application.corePath.test(relativePath) || application.extensionPath.test(relativePath));
    });
  return candidates
    .filter((inner) => !isPartOfAnother(inner))
    .sort((left, right) => right.root.length - left.root.length);
}
