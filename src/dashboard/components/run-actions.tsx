import { useState } from 'preact/hooks';
import { PROBLEM_VERDICTS } from '../../model/views.js';
import { type ApiError, appendQuery, fetchJson, getJobPath, type Job, postJson, renameJob } from '../data/api.js';
import { type ActionState, useAction } from '../hooks/use-action.js';
import { formatJobTitle, formatTarget } from '../labels.js';
import { getLiveResultsHref, getRouteHref } from '../routing.js';
import { Dialog } from './dialog.js';
import { Icon } from './icon.js';
import { Notice } from './primitives.js';

interface RunActionsProps {
  job: Job;
  runId: number;
  /** Whether the run is the job's latest, and has work left. */
  isUnfinished: boolean;
  action: ActionState;
  refreshJob(): void;
}

/** The buttons that pause, resume or repeat run `runId`, and rename or delete its job. */
export function RunActions({
  job,
  runId,
  isUnfinished,
  action: { isPending, runAction },
  refreshJob,
}: RunActionsProps) {
  const [isRenaming, setIsRenaming] = useState(false);
  const jobPath = getJobPath(job.id);
  const isRunning = job.state === 'running';
  const editHref = getRouteHref({ from: job.id, run: String(runId) });
  const hasProblems =
    job.state === 'finished' && PROBLEM_VERDICTS.some((verdict) => job.progress.verdicts[verdict] > 0);

  /** If the server no longer has the run's passwords, opens the form that asks for them. */
  const sendPost = (path: string, onSuccess: (updatedJob: Job) => void) =>
    runAction(() =>
      postJson<Job>(path)
        .then(onSuccess)
        .catch((error: ApiError) => (error.field === 'secrets' ? location.assign(editHref) : Promise.reject(error))),
    );
  const repeatRun = (recheck?: 'problems') =>
    (job.state !== 'paused' || confirm(`Discard the paused run ${job.run}, and start a new one?`)) &&
    sendPost(appendQuery(`${jobPath}/runs`, { run: runId, recheck }), (startedJob) => {
      refreshJob();
      location.assign(getLiveResultsHref(startedJob));
    });
  const deleteJob = () =>
    confirm(`Delete every run of ${formatJobTitle(job)}, with its ledger and outputs?`) &&
    runAction(() => fetchJson(jobPath, { method: 'DELETE' }).then(() => location.assign('#home')));

  return (
    <>
      {/* A run from the command line can be resumed only there. */}
      {isUnfinished && (isRunning || job.repeatable) && (
        <button
          type="button"
          class="button"
          disabled={isPending}
          onClick={() => sendPost(`${jobPath}/${isRunning ? 'pause' : 'resume'}`, refreshJob)}
        >
          <Icon name={isRunning ? 'pause' : 'play'} /> {isRunning ? 'Pause' : 'Resume'}
        </button>
      )}
      {job.repeatable && (
        <button type="button" class="button" disabled={isPending} onClick={() => repeatRun()}>
          <Icon name="repeat" /> Run again
        </button>
      )}
      {job.repeatable && hasProblems && runId === job.run && (
        <button type="button" class="button" disabled={isPending} onClick={() => repeatRun('problems')}>
          Re-check problems
        </button>
      )}
      <button type="button" class="button" aria-label="More actions" popovertarget="more-actions">
        <Icon name="more" />
      </button>
      <div id="more-actions" class="card action-menu" popover="auto">
        {job.repeatable && <a href={editHref}>Change options</a>}
        <button type="button" onClick={() => setIsRenaming(true)}>
          Rename
        </button>
        <button type="button" popovertarget="more-actions" onClick={deleteJob}>
          Delete all runs
        </button>
      </div>
      {isRenaming && <RenameDialog job={job} onRenamed={refreshJob} onClose={() => setIsRenaming(false)} />}
    </>
  );
}

function RenameDialog({ job, onRenamed, onClose }: { job: Job; onRenamed(): void; onClose(): void }) {
  const [title, setTitle] = useState(job.title ?? '');
  const { isPending, error, runAction } = useAction();
  function onSubmit(event: Event): void {
    event.preventDefault();
    runAction(() => renameJob(job.id, title).then(onRenamed).then(onClose));
  }
  return (
    <Dialog title="Rename" onClose={onClose}>
      <form onSubmit={onSubmit}>
        <label class="field">
          Name
          <input
            type="text"
            autofocus
            maxLength={200}
            value={title}
            placeholder={formatTarget(job.target)}
            onInput={({ currentTarget }) => setTitle(currentTarget.value)}
          />
        </label>
        {error && <Notice tone="broken">{error}</Notice>}
        <button type="submit" class="button primary" disabled={isPending}>
          Save
        </button>
      </form>
    </Dialog>
  );
}
