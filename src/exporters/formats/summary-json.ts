import { toSummaryJson } from '../../model/summary.js';
import type { ExportContext, OutputChunk } from '../exporters.js';

/** Generates summary.json. */
export function* exportSummaryJson({ summary }: ExportContext): Generator<OutputChunk> {
  yield ['summary.json', `${JSON.stringify(toSummaryJson(summary), null, 2)}\n`];
}
