import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesWildcardParts } from '../../src/util/wildcard.js';

test.for([undefined, '?'])('it agrees with a regular expression when anyCharacter is %s', (anyCharacter) => {
  const property = fc.property(
    fc.stringMatching(/^[ab?]{0,6}$/),
    fc.stringMatching(/^[ab?*]{0,5}$/),
    (text, pattern) => {
      const expected = new RegExp(`^${pattern.replaceAll('?', anyCharacter ? '.' : '\\?').replaceAll('*', '.*')}$`);
      expect(matchesWildcardParts(text, pattern.split('*'), anyCharacter)).toBe(expected.test(text));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
