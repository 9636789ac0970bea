import { expect, test } from 'vitest';
import { parseArguments } from '../../src/cli/arguments.js';
import { findChangedFlags, parseSettings, toStoredSettings } from '../../src/config/settings.js';

const parseCheck = (...args: string[]) => parseArguments(['check', 'list.csv', ...args], undefined);

test('a single-valued option with two different values is rejected, and the values are not shown', async () => {
  await expect(parseCheck('--webhook', 'http://a.test/1', '--webhook=http://a.test/2')).rejects.toThrow(
    /^--webhook takes one value, and was given 2\. Give it once\.$/,
  );
});

test('a list option, or the same value, may be repeated', async () => {
  const { options } = await parseCheck('--exclude', 'a', '--exclude', 'b', '--keep', '1', '--keep', '1');
  expect(options).toEqual({ exclude: ['a', 'b'], keep: '1' });
});

test('an option that a stored run lacks counts as its default', () => {
  const getStored = (options) => toStoredSettings('check', parseSettings('check', options));
  const { include: _include, exclude: _exclude, ...earlierSettings } = getStored({});
  expect(findChangedFlags(earlierSettings, getStored({}))).toEqual([]);
  expect(findChangedFlags(earlierSettings, getStored({ exclude: 'a' }))).toEqual(['--exclude']);
});
