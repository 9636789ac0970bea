import { STATUS_CODES } from 'node:http';
import type { Classification, REASONS } from '../model/result.js';

// One constructor per verdict, each of which accepts only the reasons of that verdict.

export function createOk(detail: string): Classification {
  return { verdict: 'ok', reason: '', detail };
}

export function createBroken(reason: (typeof REASONS.broken)[number], detail: string): Classification {
  return { verdict: 'broken', reason, detail };
}

export function createSuspect(reason: (typeof REASONS.suspect)[number], detail: string): Classification {
  return { verdict: 'suspect', reason, detail };
}

export function createUnverified(reason: (typeof REASONS.unverified)[number], detail: string): Classification {
  return { verdict: 'unverified', reason, detail };
}

/** Returns the start of a `detail` sentence, such as "The server responded with 404 Not Found". */
export function describeStatus(status: number): string {
  return `The server responded with ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}
