import { closest, distance } from 'fastest-levenshtein';
import { FLAGS } from './cli-options.js';

const MAX_EDIT_DISTANCE = 2;

/** Returns the name of the option that `key` spells in any style: `per-host`, `perHost`, `PER_HOST`, `--per-host`. */
export function findOptionName(key: string): string | undefined {
  return Object.keys(FLAGS).find((name) => normalizeName(name) === normalizeName(key));
}

/** Returns the element of `names` of which `key` is probably a misspelling. */
export function findClosestName(key: string, names: readonly string[]): string | undefined {
  const normalizedKey = normalizeName(key);
  const normalizedNames = names.map(normalizeName);
  const match = closest(normalizedKey, normalizedNames);
  return distance(normalizedKey, match) <= MAX_EDIT_DISTANCE ? names[normalizedNames.indexOf(match)] : undefined;
}

function normalizeName(name: string): string {
  return name.replace(/[\s_-]/g, '').toLowerCase();
}
