import type { Downloader, DownloaderSettings } from '../downloader/downloader.js';
import type { SharedRobotsCache } from '../downloader/middleware/robots.js';
import type { Connector } from '../downloader/transport/connection-attempt.js';
import type { HostnameResolver } from '../downloader/transport/dns-resolver.js';
import type { Summary } from '../model/summary.js';
import type { SlotPool } from '../scheduler/slot-pool.js';
import type { Credentials } from '../util/url.js';
import type { OutputDirectory } from './output-directory.js';

/** Resources that the CLI, the server or a test injects. A run creates those that it needs and is not given. */
export interface RunDependencies {
  /** The parent of the default output directory. Without this or the `out` option, a run writes no files. */
  outputRoot?: string | undefined;
  /** Shared by runs that must observe one set of per-host limits. */
  slotPool?: SlotPool | undefined;
  /** Shared by short runs that would otherwise each fetch the same robots.txt. */
  sharedRobotsCache?: SharedRobotsCache | undefined;
  createDownloader?: ((settings: DownloaderSettings) => Downloader) | undefined;
  resolver?: HostnameResolver | undefined;
  connector?: Connector | undefined;
  loginSecrets?: LoginSecrets | undefined;
}

/** A login that is held in memory. It replaces the `LINKLEDGER_LOGIN_*` variables and the file of `--cookies`. */
export interface LoginSecrets {
  credentials: Credentials;
  /** The content of a cookie file. */
  cookieText: string;
}

/** Restrictions for a run whose input comes from an untrusted client. */
export interface AccessPolicy {
  /** Blocks private IP addresses even in input URLs, unless the `allowPrivate` option is set. */
  denyPrivateIp?: boolean | undefined;
  /** Never interprets an argument as a local path. */
  denyFileSystem?: boolean | undefined;
  /** The directory of the clients' own files, which an option may name despite `denyFileSystem`. */
  uploadDirectory?: string | undefined;
}

/** Callbacks for the phases of a run, in the order in which they are called. */
export interface LifecycleHooks {
  /** Called when the output directory is locked and its ledger is open. Throwing cancels the run. */
  onOpen?: ((outputDirectory: OutputDirectory) => void) | undefined;
  /** Called when the run and its input are committed. Not called for a run without an output directory. */
  onRunStarted?: ((outputPath: string, runId: number) => void) | undefined;
  /** Called after the outputs are written and before the run is marked finished, so a kill cannot skip the call. */
  onOutputsWritten?: ((summary: Summary) => void) | undefined;
}

/** The last parameter of the `start…` functions in commands/. It is not part of the public API. */
export type RunEnvironment = RunDependencies & AccessPolicy & LifecycleHooks;
