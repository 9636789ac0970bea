import { basename } from 'node:path';
import { type Options, parseSettings } from '../config/settings.js';
import { executeRun, type RunJob } from '../engine/execute-run.js';
import { createDefaultRequirements } from '../engine/network.js';
import type { RunEnvironment } from '../engine/run-dependencies.js';
import { createRunHandle, emitAll, type Running } from '../engine/run-handle.js';
import { getSourceLabel } from '../file-sources/source-url.js';
import { type FileRow, readFileRows } from '../storage/files.js';
import { readRun } from '../storage/runs.js';
import { assertNoLocalFiles, listMountedSource, openMountedSource, type SourceHooks } from './mounted-source.js';

/** The options of `linkledger files` in camel case, with the caller's hooks. */
export type FilesOptions = Options<'files'> & SourceHooks;

/**
 * Lists the files of a server or a local directory. Yields them in path order after the listing is complete.
 *
 * @throws {UsageError} If an option is unknown or invalid.
 */
export function startFileListing(
  source: string,
  options: FilesOptions = {},
  environment: RunEnvironment = {},
): Running<FileRow> {
  const { signal, onProgress, onNotice, askPassword, ...commandOptions } = options;
  const settings = parseSettings('files', commandOptions);
  assertNoLocalFiles(settings, environment);

  return createRunHandle(signal, async (signal, emit) => {
    const mountedSource = await openMountedSource(source, settings, environment, { askPassword, onNotice });
    const { location } = mountedSource.source;
    const job: RunJob = {
      command: 'files',
      target: location.display,
      label: getSourceLabel(location),
      name: `${location.kind === 'local' ? basename(location.root) : location.host}-files`,
      fetchRequirements: createDefaultRequirements(),
      async loadInput() {},
      async processPendingWork(runContext) {
        const { db, runId } = runContext;
        await listMountedSource(runContext, mountedSource, settings);
        if (emit) await emitAll(readFileRows(db, readRun(db, runId)), emit, signal);
      },
    };
    const hooks = { signal, onProgress, onNotice };
    return executeRun(job, settings, hooks, environment).finally(() => mountedSource.source.close());
  });
}
