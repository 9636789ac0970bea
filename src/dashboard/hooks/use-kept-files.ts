import { useRef, useState } from 'preact/hooks';
import type { FileRow } from '../components/orphan-columns.js';
import type { DataSource } from '../data/data-source.js';
import { useQuery } from './use-query.js';

export interface KeptFilesState {
  isLoaded: boolean;
  /** Every file that is kept or was since the view opened, so that clearing a tick can be undone. */
  knownFiles: FileRow[];
  keptFiles: FileRow[];
  isKept(file: FileRow): boolean;
  toggleFile(file: FileRow): void;
  directoryArgument: string | undefined;
  error: string | undefined;
}

const UNLISTED_FILE = { url: '', size: null, modified: null, why: 'This run does not list it as unused.' };

/** Loads the kept files of a run. A tick shows at once, and is reverted if `dataSource` cannot store it. */
export function useKeptFiles(dataSource: DataSource): KeptFilesState {
  const { value: stored, error: loadError } = useQuery(dataSource.getKeptFiles, '');
  const [changes, setChanges] = useState<ReadonlyMap<string, { file: FileRow; isKept: boolean }>>(new Map());
  const [writeError, setWriteError] = useState<string>();
  const lastWrite = useRef(Promise.resolve());
  const entries = new Map([
    ...(stored?.paths ?? []).map((path) => [path, { file: { ...UNLISTED_FILE, path }, isKept: true }] as const),
    ...(stored?.rows ?? []).map((file) => [file.path, { file, isKept: true }] as const),
    ...changes,
  ] as [string, { file: FileRow; isKept: boolean }][]);
  const isKept = ({ path }: FileRow) => entries.get(path)?.isKept === true;

  function toggleFile(file: FileRow): void {
    const wasKept = isKept(file);
    const setKept = (value: boolean) =>
      setChanges((previous) => new Map(previous).set(file.path, { file, isKept: value }));
    setKept(!wasKept);
    setWriteError(undefined);
    // Writes are serialized, so that the last of two quick clicks on one file wins.
    lastWrite.current = lastWrite.current
      .then(() => dataSource.setFileKept(file.path, !wasKept))
      .catch(({ message }: Error) => {
        setKept(wasKept);
        setWriteError(`The tick of ${file.path} was not saved. ${message}`);
      });
  }

  const knownFiles = [...entries.values()].map(({ file }) => file);
  return {
    isLoaded: stored !== undefined,
    knownFiles,
    keptFiles: knownFiles.filter(isKept),
    isKept,
    toggleFile,
    directoryArgument: stored?.directory_argument,
    error: loadError ?? writeError,
  };
}
