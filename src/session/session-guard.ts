import { createUnverified } from '../checker/classifications.js';
import type { CheckResult, LinkChecker } from '../checker/link-checker.js';
import type { Reason } from '../model/result.js';
import type { LoginSession } from './login-session.js';

/** The reasons of the `broken` and `suspect` results that a site may give only to a client that is logged out. */
const DENIAL_REASONS = new Set<Reason>(['http_error', 'soft_404', 'wrong_type', 'placeholder', 'redirect_loop']);
/** Deferred tasks are kept in memory. Beyond this count, a URL gets its verdict at once. */
const MAX_DEFERRED_TASKS = 100_000;
const UNCONFIRMED_LOGIN =
  'No page showed that --cookies is logged in, so its session may have ended. Log in again and save the file.';

/** Ends a task without a result, so that `SessionGuard.drainQueue` repeats it. */
class DeferralError extends Error {}

/**
 * Withholds the verdicts that are only valid for a client that is logged in, until something shows that this one is.
 * A session that ended before the run began looks like one that works on a site whose private pages are all gone.
 */
export class SessionGuard {
  readonly #session: LoginSession;
  readonly #linkChecker: Pick<LinkChecker, 'check'>;
  /** Set while a task may be deferred. */
  #deferredTaskCount: number | undefined;
  readonly #deferredUrlsByOrigin = new Map<string, URL>();

  constructor(session: LoginSession, linkChecker: Pick<LinkChecker, 'check'>) {
    this.#session = session;
    this.#linkChecker = linkChecker;
  }

  /** See `LoginSession.start`. */
  start(): Promise<void> {
    return this.#session.start();
  }

  /** See `LoginSession.hasCredentials`. */
  hasCredentials(url: URL): boolean {
    return this.#session.hasCredentials(url);
  }

  /** Like `LinkChecker.check`, except that a denial is `unverified` unless the login is confirmed. */
  readonly check: LinkChecker['check'] = async (url, fetchOptions): Promise<CheckResult> => {
    const checkResult = await this.#linkChecker.check(url, fetchOptions);
    const { result, fetchResult } = checkResult;
    const sessionUrl = DENIAL_REASONS.has(result.reason) ? this.#session.findSessionUrl(fetchResult) : undefined;
    if (!sessionUrl || (await this.#session.hasProbe(sessionUrl))) return checkResult;
    // A sample for rendering is not a task of the queue.
    if ((this.#deferredTaskCount ?? MAX_DEFERRED_TASKS) < MAX_DEFERRED_TASKS && !fetchOptions.render?.isForced) {
      this.#deferredUrlsByOrigin.set(sessionUrl.origin, sessionUrl);
      throw new DeferralError();
    }
    if (this.#session.hasLoggedIn) return checkResult;
    const classification = createUnverified('login_required', `${result.detail} ${UNCONFIRMED_LOGIN}`);
    return { fetchResult, result: { ...result, ...classification } };
  };

  /**
   * Drains the queue, and then repeats the tasks whose verdict needs a confirmed login. By then every page that could
   * confirm it has been seen, so the verdict does not depend on the order of responses.
   *
   * @param drain Calls its argument for each task in the queue.
   */
  async drainQueue<Task>(
    drain: (perform: (task: Task) => Promise<void>) => Promise<void>,
    perform: (task: Task) => Promise<void>,
    requeue: (task: Task) => void,
  ): Promise<void> {
    const deferredTasks: Task[] = [];
    this.#deferredTaskCount = 0;
    await drain((task) =>
      perform(task).catch((error) => {
        if (!(error instanceof DeferralError)) throw error;
        this.#deferredTaskCount = deferredTasks.push(task);
      }),
    );
    this.#deferredTaskCount = undefined;
    if (deferredTasks.length === 0) return;
    await this.#session.logInUnlessProbed([...this.#deferredUrlsByOrigin.values()]);
    this.#deferredUrlsByOrigin.clear();
    for (const task of deferredTasks) requeue(task);
    await drain(perform);
  }

  /** Returns why the crawl of the site at `rootUrl` may have missed the pages behind its login, if it may have. */
  async describeUnconfirmedLogin(rootUrl: URL): Promise<string | undefined> {
    const session = this.#session;
    const isConfirmed = !session.hasCredentials(rootUrl) || session.hasLoggedIn || (await session.hasProbe(rootUrl));
    return isConfirmed ? undefined : UNCONFIRMED_LOGIN;
  }
}
