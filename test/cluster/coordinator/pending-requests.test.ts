import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PendingRequests } from '../../../src/cluster/coordinator/pending-requests.js';

test('each request resolves once with its own result, for any order of results, requeues and late results', async () => {
  const operation = fc.constantFrom('add', 'send', 'resolve', 'requeue', 'requeueAll');
  const stepLists = fc.array(fc.tuple(operation, fc.nat(), fc.nat()), { size: 'medium' });
  const property = fc.asyncProperty(stepLists, async (steps) => {
    const pending = new PendingRequests();
    const results = [];
    const sentBatches = [];
    const requeuedIds = new Set();
    const resolveRequest = ([id, batch], index) =>
      pending.resolve(id, index, { workerId: requeuedIds.has(id) ? 'late' : 'w', result: batch[index].url });

    for (const [step, batchSeed, indexSeed] of steps) {
      const batch = sentBatches[batchSeed % sentBatches.length];
      if (step === 'add') results.push(pending.add({ url: `${results.length}` }));
      if (step === 'send') sentBatches.push(...pending.takeBatches(1 + (batchSeed % 4)));
      if (step === 'resolve' && batch) resolveRequest(batch, indexSeed % batch[1].length);
      if (step === 'requeue' && batch) {
        pending.requeueBatch(batch[0]);
        requeuedIds.add(batch[0]);
      }
      if (step === 'requeueAll') {
        pending.requeueAll();
        for (const [id] of sentBatches) requeuedIds.add(id);
      }
    }
    for (const batch of [...sentBatches, ...pending.takeBatches(3)]) {
      for (const index of batch[1].keys()) resolveRequest(batch, index);
    }

    expect(pending.isEmpty).toBe(true);
    expect(await Promise.all(results)).toEqual(results.map((_, index) => ({ workerId: 'w', result: `${index}` })));
  });
  await fc.assert(property, { seed: 1 });
});
