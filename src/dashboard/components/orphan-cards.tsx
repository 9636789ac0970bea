import type { SummaryJson } from '../../model/summary.js';
import { formatBytes, formatCount } from '../../util/format.js';

type OrphansJson = NonNullable<SummaryJson['orphans']>;

interface QuarantineCardProps {
  /** The output directory, quoted for a shell. Undefined in a report, which does not know where it is. */
  directoryArgument: string | undefined;
  hasKeptFiles: boolean;
}

/** The command that moves the certain orphans out of the document root. */
export function QuarantineCard({ directoryArgument, hasKeptFiles }: QuarantineCardProps) {
  const needsKeepList = directoryArgument === undefined && hasKeptFiles;
  return (
    <section class="card note-card" aria-label="Quarantine">
      <h2>Move the orphans out</h2>
      <p>
        Run this in {directoryArgument ? 'the directory where the server was started' : "the run's output directory"}
        {needsKeepList && ', with the keep list saved there'}:
      </p>
      <code class="command">
        linkledger quarantine {directoryArgument ?? '.'} --to ../quarantine
        {needsKeepList && ' --keep-list keep-list.txt'}
      </code>
      <p>
        It lists the latest run's orphans, except ticked files. With <code>--yes</code> it moves them, and{' '}
        <code>restore</code> moves them back.
      </p>
    </section>
  );
}

/** Explains what a tick does. */
export function KeptFilesCard({ isReport }: { isReport: boolean }) {
  return (
    <section class="card note-card">
      <h2>Tick the files to keep</h2>
      <p>
        {isReport
          ? 'Ticks are saved in this browser. To apply them to a run, add the keep list to any that it already has.'
          : 'Ticks are saved with the job, and later runs treat those files as in use.'}{' '}
        This run's orphans.csv still lists them.
      </p>
    </section>
  );
}

/** What the run knows besides its crawl: the applications that it recognized, and its access logs. */
export function EvidenceCards({ orphans: { applications = [], access_log: accessLog } }: { orphans: OrphansJson }) {
  return (
    <>
      {applications.map(({ name, root, directories, dump_created_at: dumpCreatedAt }) => (
        <section key={`${name} ${root}`} class="card note-card" aria-label={name}>
          <h2>
            {name} in {root === '.' ? 'the root' : `${root}/`}
          </h2>
          <p>
            {dumpCreatedAt
              ? `Its database dump is of ${dumpCreatedAt.slice(0, 10)}, and shows no later edit.`
              : 'Its database may use any upload. Search again with a database dump to find the unused ones.'}{' '}
            Its own files are not listed:
          </p>
          <ul>
            {directories.map(({ path, count, bytes, inactive }) => (
              <li key={path}>
                {path === '.' ? 'The root' : path} {inactive && <b>(inactive) </b>}
                <span class="muted">
                  {formatCount(count, 'file')}, {formatBytes(bytes)}
                </span>
              </li>
            ))}
          </ul>
        </section>
      ))}
      {accessLog && (
        <section class="card note-card" aria-label="Access logs">
          <h2>Access logs</h2>
          <p>
            {formatCount(accessLog.requests, 'request')}
            {accessLog.first_request &&
              ` from ${accessLog.first_request.slice(0, 10)} to ${accessLog.last_request?.slice(0, 10)}`}
            , with hits on {formatCount(accessLog.requested_files, 'listed file')}.
            {accessLog.unreadable_lines > 0 && ` ${formatCount(accessLog.unreadable_lines, 'line')} could not be read.`}
          </p>
        </section>
      )}
    </>
  );
}
