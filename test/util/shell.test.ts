import { expect, test } from 'vitest';
import { quotePathArgument } from '../../src/util/shell.js';

test.each([
  ['output/example.com', 'linux', 'output/example.com'],
  ['--yes', 'linux', './--yes'],
  ["it's $(id)", 'linux', "'it'\\''s $(id)'"],
  ["output\\it's \u2019", 'win32', "'output\\it''s \u2019\u2019'"],
] as const)('%s is quoted for %s', (path, platform, argument) => {
  expect(quotePathArgument(path, platform)).toBe(argument);
});
