import { expect, it } from 'vitest';
import { extractValues, getSelectorError } from '../../../src/parsers/html/selectors.js';

it('extracts text or an attribute from every match', () => {
  const html = Buffer.from('<li> One\n</li><li></li><li>Two</li><noscript><img src="a.png"></noscript>');
  const rules = [
    { name: 'items', selector: 'li' },
    { name: 'image', selector: 'img', attribute: 'src' },
    { name: 'price', selector: '.price' },
  ];
  expect(extractValues(html, 'text/html', rules)).toEqual({ items: 'One | Two', image: 'a.png', price: '' });
});

it('returns an error only for an invalid selector', () => {
  expect(getSelectorError('ul > li:first-child')).toBeUndefined();
  for (const selector of [' ', 'a[href', 'a:nonsense']) expect(getSelectorError(selector)).toEqual(expect.any(String));
});
