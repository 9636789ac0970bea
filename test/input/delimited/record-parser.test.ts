import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RecordParser } from '../../../src/input/delimited/record-parser.js';

test('a single-line record has the same cells as in csv-parse', () => {
  const line = fc.string({ unit: fc.constantFrom('"', '"a"', '""', '" "', 'b', ',', ', ', ' ', 'é'), minLength: 1 });
  fc.assert(
    fc.property(line, fc.boolean(), (text, isPadded) => {
      const [record] = new RecordParser({ delimiter: ',', isPadded }, 'list').parseLines([text]);
      fc.pre(record !== undefined);
      const [cells] = parse(`${text}\n`, { ltrim: isPadded, relax_quotes: true });
      expect(record.cells).toEqual(cells);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
