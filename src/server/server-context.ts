import type { Options } from '../config/settings.js';
import type { RunEnvironment } from '../engine/run-dependencies.js';
import type { UploadStore } from './upload-store.js';

/** The configuration and dependencies that all runs of one server share. */
export interface ServerContext {
  /** The options of `serve` that apply to every run, unless a job overrides them. */
  defaultOptions: Pick<
    Options<'serve'>,
    'timeout' | 'userAgent' | 'allowPrivate' | 'dnsServer' | 'caFile' | 'render' | 'browser'
  >;
  runEnvironment: RunEnvironment;
  /** The absolute path of the directory that contains one output directory for each job. */
  outputRoot: string;
  uploadStore: UploadStore;
  /** Whether other machines can reach the server. */
  isPublic: boolean;
  /** Writes to the operator's log, which clients cannot read. */
  logError(message: string): void;
}
