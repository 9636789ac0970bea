import { expect, it } from 'vitest';
import { getAnchorCandidates, getScriptResolvedIds } from '../../../src/parsers/html/anchors.js';

it.each(['', 'top', 'TOP', ':~:text=hello', 'page=3', '/inbox', '!/inbox'])('needs no element for #%s', (fragment) => {
  expect(getAnchorCandidates(fragment)).toBeUndefined();
});

it.each([
  ['gr%C3%B6%C3%9Fe', ['gr%C3%B6%C3%9Fe', 'größe']],
  ['ö', ['ö', '%C3%B6']],
  ['Old:~:text=hello', ['Old']],
  ['50%', ['50%']],
])('gives #%s the candidate ids %j', (fragment, ids) => {
  expect(getAnchorCandidates(fragment)).toEqual(ids);
});

it.each([
  ['Install', 'user-content-install'],
  ['gr%C3%BCn', 'user-content-grün'],
  ['10-12', '10'],
  ['L10-L12', 'L10'],
  ['L10C2-L12C8', 'L10'],
  ['lines-10:12', 'lines-10'],
])('resolves #%s to the id %s as well-known scripts do', (fragment, id) => {
  expect(getScriptResolvedIds(fragment)).toContain(id);
});

it('does not parse a hyphenated name as a line range', () => {
  expect(getScriptResolvedIds('step-2')).not.toContain('step');
});
