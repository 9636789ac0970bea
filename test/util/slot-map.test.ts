import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SlotMap } from '../../src/util/slot-map.js';

test('a SlotMap behaves as a Map, and uses no more indexes than its peak size', () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat(8), { freq: 2 }), { maxLength: 80, size: 'max' }), (removals) => {
      const slots = new SlotMap<number>();
      const map = new Map<number, number>();
      let peakSize = 0;
      removals.forEach((removed, value) => {
        if (removed === null) {
          const index = slots.add(value);
          expect(map.has(index)).toBe(false);
          peakSize = Math.max(peakSize, map.set(index, value).size);
          expect(index).toBeLessThan(peakSize);
        } else {
          expect(slots.remove(removed)).toBe(map.get(removed));
          map.delete(removed);
        }
        expect([slots.size, new Set(slots.getValues())]).toEqual([map.size, new Set(map.values())]);
      });
    }),
    { seed: 1 },
  );
});
