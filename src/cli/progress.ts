import { formatVerdictCounts } from '../model/result.js';
import type { Progress } from '../model/run.js';
import { formatDuration, formatNumber } from '../util/format.js';
import type { Terminal } from './terminal.js';

const BAR_WIDTH = 16;
const LOG_LINE_INTERVAL_MS = 10_000;
/** The rate is averaged over this sliding window. */
const RATE_WINDOW_MS = 10_000;

/** Returns an `onProgress` hook that draws a progress bar on a TTY, and otherwise prints a line periodically. */
export function createProgressReporter(terminal: Terminal): (progress: Progress) => void {
  const samples: { time: number; done: number }[] = [];
  let lastLineAt = performance.now();

  return (progress) => {
    const { done, total } = progress;
    const now = performance.now();
    samples.push({ time: now, done });
    while (now - (samples[0]?.time ?? now) > RATE_WINDOW_MS) samples.shift();
    const [oldest = { time: now, done }] = samples;
    const line = formatProgress(progress, (done - oldest.done) / (now - oldest.time));

    if (terminal.isTty) {
      const bar = '█'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '░');
      terminal.setStatusLine(total > 0 ? `${bar} ${line}` : line);
    } else if (now - lastLineAt >= LOG_LINE_INTERVAL_MS) {
      lastLineAt = now;
      terminal.writeStderr(line.trim());
    }
  };
}

function formatProgress({ done, total, verdicts, files }: Progress, urlsPerMs: number): string {
  const fields: string[] = [];
  if (total > 0) {
    fields.push(`${formatNumber(done)} of ${formatNumber(total)}`);
    if (urlsPerMs > 0) {
      fields.push(
        `${formatNumber(Math.ceil(urlsPerMs * 1000))}/s`,
        `${formatDuration((total - done) / urlsPerMs)} left`,
      );
    }
    fields.push(formatVerdictCounts({ ...verdicts, pending: 0 }));
  }
  if (files) fields.push(`${formatNumber(files)} files listed`);
  return fields.join('  ');
}
