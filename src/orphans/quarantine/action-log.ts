import { formatPath } from '../../file-sources/file-path.js';

/** What `quarantine` or `restore` did with one file. */
export interface FileAction {
  /** Relative to the source, as in orphans.csv. */
  path: string;
  /** `planned` occurs only in a dry run. A `skipped` or `failed` file is where it was. */
  status: 'planned' | 'moved' | 'restored' | 'skipped' | 'failed';
  /** The file's absolute path in quarantine if it is there, or else empty. */
  destination: string;
  /** The reason, if the file was skipped, failed or was restored automatically. */
  detail: string;
}

/** Collects the last action on each file. */
export class ActionLog {
  readonly #actionByPath = new Map<string, FileAction>();

  record(rawPath: string, status: FileAction['status'], { destination = '', detail = '' } = {}): void {
    const path = formatPath(rawPath);
    this.#actionByPath.set(rawPath, { path, status, destination: formatPath(destination), detail });
  }

  /** Returns the actions in path order. */
  listActions(): FileAction[] {
    return [...this.#actionByPath.values()].sort((left, right) => (left.path < right.path ? -1 : 1));
  }
}
