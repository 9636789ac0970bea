import { createHash } from 'node:crypto';

/** Random choices that depend only on `name`, so that the faults of one path do not depend on the order of requests. */
export function createSeededRandom(name: string) {
  let drawCount = 0;
  const below = (limit: number) =>
    createHash('sha256').update(`${name} ${drawCount++}`).digest().readUInt32BE() % limit;
  return { below, pick: <T>(items: readonly T[]) => items[below(items.length)] };
}
