import { expect, it } from 'vitest';
import { decodePage } from '../../src/parsers/encoding.js';
import { read } from '../support/pages.js';

it.each([
  ['a byte-order mark before the header', '\xef\xbb\xbf\xc3\xbc', 'text/html; charset=koi8-r', 'ü'],
  ['the header before the markup', '<meta charset=utf-8>\xfc', 'text/html; charset="ISO-8859-1"', 'ü'],
  ['the markup', '<meta charset=shift_jis>\x93\xfa', 'text/html', '日'],
  ['late markup', `<!--${' '.repeat(2000)}--><meta charset=koi8-r>\xd6`, 'text/html', 'ж'],
  ['UTF-8 where nothing is declared and the bytes are valid', '\xc3\xbc', 'text/html', 'ü'],
  ['Windows-1252 otherwise', '\x80', 'text/html; charset=nonsense', '€'],
])('selects the encoding by %s', (_, bytes, contentType, character) => {
  expect(decodePage(Buffer.from(bytes, 'latin1'), contentType).at(-1)).toBe(character);
});

it('applies a declaration that follows a long head', () => {
  const html = `<style>${'p{color:red}'.repeat(10_000)}</style><META charset="windows-1251">\xf4`;
  expect(decodePage(Buffer.from(html, 'latin1'), 'text/html').at(-1)).toBe('ф');
});

it('ignores a meta element in the text of a script', () => {
  const script = `const head = '<meta charset="koi8-r">'; load('grün.png');`;
  expect(read(script, { contentType: 'text/javascript' }).pathReferences).toContain('grün.png');
});

it.each([
  ['text/html', '<img src="\xf4\xee\xf2\xee.png"><img src="plain.png">', 'фото.png'],
  ['text/css', 'a{b:url(gr\xfcn.png)}c{d:url(plain.png)}', 'grün.png'],
  ['text/css', 'a{b:url("\x93\xfa\x96\x7b.png")}c{d:url(plain.png)}', '日本.png'],
])('marks only the non-ASCII URL of undeclared %s as uncertain: %j', (contentType, content, fileName) => {
  const { destinations, pathReferences } = read(Buffer.from(content, 'latin1'), { contentType });
  expect(destinations).toEqual([
    [0, 'uncertain'],
    [1, 'image'],
  ]);
  expect(pathReferences).toContain(fileName);
});

it('does not mark a URL in declared windows-1252 as uncertain', () => {
  const { paths, destinations } = read(Buffer.from('<meta charset=latin1><img src="/\xfc.png">', 'latin1'));
  expect({ paths, destinations }).toEqual({ paths: ['/%C3%BC.png'], destinations: [[0, 'image']] });
});

it('finds the intended file name in a page with a wrong declaration', () => {
  expect(read(Buffer.from('<meta charset=utf-8><img src="gr\xfcn.png">', 'latin1')).pathReferences).toContain(
    'grün.png',
  );
});
