import type { Change, ChangeKind } from '../model/change.js';
import type { Reason } from '../model/result.js';
import { type ChangeSummary, toChangeJson } from '../model/summary.js';

/** The JSON in `comparisons.summary`. Its keys are a stored format. */
interface StoredChangeSummary {
  since: number;
  broke: number;
  /** Absent in format 1. */
  degraded?: number;
  healed: number;
  moved: number;
  /** Absent before format 3. */
  changed?: number;
  new: number;
  gone: number;
  newlyBroken: number;
  unseen: number;
  examples: { url: string; change: ChangeKind; before: string; after: string; reason: Reason; status: number | null }[];
  newOrphans?: number | undefined;
}

/** Returns the JSON to store for `summary`. */
export function serializeChangeSummary(summary: ChangeSummary): string {
  const stored: StoredChangeSummary = {
    since: summary.since,
    broke: summary.broke,
    degraded: summary.degraded,
    healed: summary.healed,
    moved: summary.moved,
    changed: summary.changed,
    new: summary.new,
    gone: summary.gone,
    newlyBroken: summary.newlyBroken,
    unseen: summary.unseen,
    examples: summary.examples.map(toChangeJson),
    newOrphans: summary.newOrphans,
  };
  return JSON.stringify(stored);
}

/** Parses `json` as any ledger format stored it. */
export function parseChangeSummary(json: string): ChangeSummary {
  const stored: StoredChangeSummary = JSON.parse(json);
  return {
    since: stored.since,
    broke: stored.broke,
    degraded: stored.degraded ?? 0,
    healed: stored.healed,
    moved: stored.moved,
    changed: stored.changed ?? 0,
    new: stored.new,
    gone: stored.gone,
    newlyBroken: stored.newlyBroken,
    unseen: stored.unseen,
    examples: stored.examples.map(
      ({ url, change, before, after, reason, status }): Change => ({ url, change, before, after, reason, status }),
    ),
    ...(stored.newOrphans !== undefined && { newOrphans: stored.newOrphans }),
  };
}
