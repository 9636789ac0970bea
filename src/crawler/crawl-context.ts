import type { LinkChecker } from '../checker/link-checker.js';
import type { SessionScope } from '../checker/url-patterns.js';
import type { Settings } from '../config/settings.js';
import type { FetchWithRedirects } from '../downloader/middleware/redirect.js';
import type { RobotsMiddleware } from '../downloader/middleware/robots.js';
import type { LocalOriginOverride } from '../downloader/router.js';
import type { HeaderRule } from '../model/header-rules.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import type { ResultStore } from '../storage/results.js';
import type { SqliteTaskQueue, Task } from '../storage/task-queue.js';
import type { TransactionBatcher } from '../storage/transaction-batcher.js';
import type { UrlStore } from '../storage/urls.js';

/** The part of a run that a crawl uses. The engine's `RunContext` satisfies it. */
export interface CrawlContext {
  readonly db: LedgerDatabase;
  readonly runId: number;
  readonly outputDirectory: string | undefined;
  readonly signal: AbortSignal;
  readonly transactions: TransactionBatcher;
  readonly urls: UrlStore;
  readonly results: ResultStore;
  readonly queue: SqliteTaskQueue;
  readonly network: CrawlNetwork;
  logNotice(message: string): void;
  /** Calls `handleTask` for every task in `queue`, including those that are added meanwhile. */
  drainQueue(handleTask: (task: Task) => Promise<void>, options?: { tasksPerSlot?: number }): Promise<void>;
}

/** The part of the middleware stack that a crawl uses. */
export interface CrawlNetwork {
  readonly linkChecker: Pick<LinkChecker, 'check'>;
  readonly fetchWithRedirects: FetchWithRedirects;
  readonly robots: RobotsMiddleware;
  readonly session?:
    | (SessionScope & { describeUnconfirmedLogin(rootUrl: URL): Promise<string | undefined> })
    | undefined;
  /** Whether a URL from the user may resolve to a private IP address. */
  readonly allowPrivateInput: boolean;
  /** Whether a browser is available, and `--render` allows its use. */
  readonly canRender: boolean;
  readonly fetchRequirements: {
    readonly headerRules: readonly HeaderRule[];
    readonly localOrigins: readonly LocalOriginOverride[];
    readonly collectPathReferences: boolean;
  };
}

/** The settings that a crawl reads. Each class of the crawler picks its own subset. */
export type CrawlSettings = Pick<
  Settings,
  | 'allowPrivate'
  | 'baseUrl'
  | 'depth'
  | 'exclude'
  | 'excludeHashUrls'
  | 'excludeImages'
  | 'external'
  | 'extract'
  | 'ignoreDirs'
  | 'ignoreTypes'
  | 'include'
  | 'maxAge'
  | 'maxUrls'
  | 'maxVariants'
  | 'obeyRobots'
  | 'pageTypes'
  | 'recheck'
  | 'refetch'
  | 'savePages'
  | 'userAgent'
>;
