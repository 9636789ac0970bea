import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findChangedFlags, OPTIONS, parseSettings, toStoredSettings } from '../../src/config/settings.js';
import { UsageError } from '../../src/util/errors.js';

const PROPERTY_OPTIONS = { seed: 1, numRuns: 300 };
const parseCheckSettings = (input: object) => parseSettings('check', input);

test('any value of any option is either parsed or rejected with a UsageError', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a1.:=/@[]%*-, \n', 'http://', 's', 'ü') });
  const value = fc.oneof(text, fc.array(text), fc.double(), fc.jsonValue());
  for (const [name, { commands }] of Object.entries(OPTIONS)) {
    fc.assert(
      fc.property(value, (input) => {
        try {
          toStoredSettings(commands[0], parseSettings(commands[0], { [name]: input }));
        } catch (error) {
          expect(error).toBeInstanceOf(UsageError);
        }
      }),
      { ...PROPERTY_OPTIONS, numRuns: 60 },
    );
  }
});

test('a duration is parsed with its unit, and rejected without one', () => {
  const units = fc.constantFrom(['ms', 1], ['s', 1000], ['S', 1000], ['m', 60_000]);
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 60 }), units, (amount, [unit, ms]) => {
      expect(parseCheckSettings({ timeout: `${amount}${unit}` }).timeout).toBe(amount * ms);
      expect(() => parseCheckSettings({ timeout: String(amount) })).toThrow('--timeout');
    }),
    PROPERTY_OPTIONS,
  );
});

test('a header keeps its host and its whole value, and the value is never stored', () => {
  const host = fc.constantFrom(undefined, 'a.test', 'a.test:8443', '[::1]:80');
  const value = fc.string({ unit: fc.constantFrom(...'a1=:;,/ ') }).map((text) => `hush${text}`.trim());
  fc.assert(
    fc.property(host, value, (host, value) => {
      const settings = parseCheckSettings({ header: `${host ? `${host}=` : ''}X-Name: ${value}` });
      expect(settings.header).toEqual([{ host, name: 'x-name', value }]);
      expect(JSON.stringify(toStoredSettings('check', settings))).not.toContain('s3cret');
    }),
    PROPERTY_OPTIONS,
  );
});

test('only options that change results prevent resuming', () => {
  const getChangedFlags = (before, after) =>
    findChangedFlags(
      toStoredSettings('check', parseCheckSettings(before)),
      toStoredSettings('check', parseCheckSettings(after)),
    );
  expect(getChangedFlags({}, { timeout: '1m', perHost: 1, delay: '1s', format: 'json', proxy: 'p.test:1' })).toEqual(
    [],
  );
  expect(getChangedFlags({ header: 'a.test=Cookie: old' }, { header: 'a.test=Cookie: new' })).toEqual([]);
  expect(getChangedFlags({}, { method: 'head', insecure: 'a.test' })).toEqual(['--method', '--insecure']);
});
