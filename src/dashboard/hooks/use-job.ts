import { useEffect, useState } from 'preact/hooks';
import { fetchJson, getJobPath, type Job } from '../data/api.js';

interface JobSubscription {
  job?: Job | undefined;
  /** Increases whenever `job` changes. */
  revision: number;
  error?: string | undefined;
  /** The `refreshKey` that `job` was loaded for. */
  refreshKey?: number;
}

const RUNNING_POLL_INTERVAL_MS = 500;
const IDLE_POLL_INTERVAL_MS = 2000;

/**
 * Polls job `jobId` while the tab is visible. A change of `refreshKey` polls at once. An event stream is not used,
 * because each would occupy one of the six connections that a browser allows to a host.
 */
export function useJob(jobId: string, refreshKey: number): JobSubscription & { isRefreshing: boolean } {
  const [subscription, setSubscription] = useState<JobSubscription>({ revision: 0 });

  useEffect(() => {
    const abortController = new AbortController();
    const { signal } = abortController;
    let timer: ReturnType<typeof setTimeout>;
    async function pollJob(): Promise<void> {
      const update = await fetchJson<Job>(`${getJobPath(jobId)}?summary=false`, { signal }).then(
        (job) => ({ job, error: undefined }),
        ({ message }: Error) => ({ job: undefined, error: message }),
      );
      if (signal.aborted) return;
      setSubscription((previous) =>
        previous.refreshKey === refreshKey &&
        previous.error === update.error &&
        JSON.stringify(previous.job) === JSON.stringify(update.job)
          ? previous
          : { ...update, refreshKey, revision: previous.revision + 1 },
      );
      schedulePoll(update.job?.state === 'running' ? RUNNING_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS);
    }
    function schedulePoll(delayMs: number): void {
      timer = setTimeout(() => (document.hidden ? schedulePoll(RUNNING_POLL_INTERVAL_MS) : pollJob()), delayMs);
    }
    void pollJob();
    return () => {
      clearTimeout(timer);
      abortController.abort();
    };
  }, [jobId, refreshKey]);

  return { ...subscription, isRefreshing: subscription.refreshKey !== refreshKey };
}
