import { type SSEStreamingApi, streamSSE } from 'hono/streaming';
import type { JobManager } from '../jobs/job-manager.js';
import type { Job } from '../jobs/job-status.js';
import { defineRoute, getJobId, type Route } from '../route.js';

const POLL_INTERVAL_MS = 200;
/** A job that another process runs is polled through its ledger, which is more expensive. */
const LEDGER_POLL_INTERVAL_MS = 1000;
/** Proxies close idle connections. */
const KEEP_ALIVE_INTERVAL_MS = 15_000;

/** Creates the route that streams a job's server-sent events. */
export function createEventRoutes(jobManager: JobManager): Route[] {
  return [
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/events',
      operationId: 'followJob',
      summary: 'Stream the events progress, notice and state until the job finishes or fails',
      response: { status: 200, mediaType: 'text/event-stream' },
      async handle(context) {
        const job = await jobManager.getJob(getJobId(context));
        context.header('x-accel-buffering', 'no');
        return streamSSE(context, (stream) => streamJobEvents(jobManager, job, stream));
      },
    }),
  ];
}

/** Sends only the changes since the previous poll, so a slow client skips updates and no backlog accumulates. */
async function streamJobEvents(jobManager: JobManager, initialJob: Job, stream: SSEStreamingApi): Promise<void> {
  const sendEvent = (event: string, data: object) => stream.writeSSE({ event, data: JSON.stringify(data) });
  let notices: readonly string[] = [];
  let sentNoticeCount = 0;
  let sentProgressJson = '';
  let sentState = '';
  let lastKeepAliveAt = performance.now();

  let job: Job | undefined = initialJob;
  while (job && !stream.aborted) {
    // Each execution has its own array, so a different array means that the job was resumed.
    const liveNotices = jobManager.getNotices(job.id);
    if (liveNotices && liveNotices !== notices) {
      notices = liveNotices;
      sentNoticeCount = 0;
    }
    while (sentNoticeCount < notices.length) await sendEvent('notice', { message: notices[sentNoticeCount++] });

    const progressJson = JSON.stringify(job.progress);
    if (progressJson !== sentProgressJson) await sendEvent('progress', job.progress);
    if (job.state !== sentState) await sendEvent('state', job);
    sentProgressJson = progressJson;
    sentState = job.state;
    if (job.state === 'finished' || job.state === 'failed') return;

    if (performance.now() - lastKeepAliveAt > KEEP_ALIVE_INTERVAL_MS) {
      lastKeepAliveAt = performance.now();
      await stream.write(':\n\n');
    }
    await stream.sleep(job.state === 'running' && !liveNotices ? LEDGER_POLL_INTERVAL_MS : POLL_INTERVAL_MS);
    job = await jobManager.getJob(initialJob.id).catch(() => undefined);
  }
}
