import { expect, test } from 'vitest';
import { isRepresented, readScriptProfile } from '../../src/crawler/script-profile.js';

const readProfile = (html: string, path = '/a/1') => readScriptProfile(html, `https://site.test${path}`);

test.each([
  ['the same file at another depth', '<script src="../s.js"></script>', '<script src=../../s.js></script>', true],
  ['a path to the root', '<script>root = "../"</script>', '<script>root = "../../"</script>', true],
  ['another nonce', '<script nonce="a">run()</script>', '<script nonce="b">run()</script>', true],
  ['JSON-LD', '<script type="application/ld+json">1</script>', '<script type="application/ld+json">2</script>', true],
  ['another file', '<script src="s.js"></script>', '<script src="s.js"></script>', false],
  ['other data', '<script type="application/json">1</script>', '<script type="application/json">2</script>', false],
  ['code that reads the URL', '<script>location.pathname</script>', '<script>location.pathname</script>', false],
  ['another load handler', '<body onload="a()">', '<body onload="b()">', false],
])('compares the scripts of pages with %s', (_, left, right, isEqual) => {
  expect(readProfile(left).scriptKey === readProfile(right, '/b/c/1').scriptKey).toBe(isEqual);
});

test.each([
  ['<p class="intro note">', true],
  ['<a href="/related" title="related">related</a>', true],
  ['<p class="note Related">', false],
  ['<VIDEO>', false],
  ['<p data-id=1>', false],
])('decides whether a sample represents %s', (html, expected) => {
  const sample = readProfile('<p class=note><script>"<video>"</script>');
  expect(isRepresented(readProfile(html), [sample], 'p.note > .related, video')).toBe(expected);
});
