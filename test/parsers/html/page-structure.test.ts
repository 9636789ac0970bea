import { expect, it } from 'vitest';
import { parseHead } from '../../../src/parsers/html/head.js';
import { classifyStructure } from '../../../src/parsers/html/page-structure.js';

const source = { url: 'https://site.test/a', contentType: 'text/html' };
const LOGIN_FORM = '<form><label>用户</label><input name=u><input TYPE="PASSWORD"><input type=submit value=Go></form>';

function classifyPage(html: string, isComplete = true) {
  const bytes = Buffer.from(html);
  return classifyStructure(bytes, source, parseHead(bytes, source, true), isComplete);
}

it.each([
  [
    'isScriptShell',
    true,
    '<title>A</title><noscript><a href="/x">Enable scripts</a></noscript><script src=a.js></script>',
  ],
  [
    'isScriptShell',
    true,
    '<div id="__nuxt"><img src=spinner.gif>Chargement</div><script type=module src=a.js></script>',
  ],
  ['isScriptShell', false, '<div id=root><h1>Prices</h1></div><script src=a.js></script>'],
  ['isScriptShell', false, '<img src=photo.jpg><script src=a.js></script>'],
  ['isScriptShell', false, '<a href="/b"></a><script src=a.js></script>'],
  ['isEmpty', true, ''],
  ['isEmpty', true, '<!-- comment --><html lang=en><meta charset=utf-8><p>&nbsp;</p>'],
  ['isEmpty', false, '<link rel=stylesheet href=a.css><div class=poster></div>'],
  ['isEmpty', false, '<title>Contact</title>'],
  ['isEmpty', false, '<frameset><frame src=a.html></frameset>'],
  ['isEmpty', false, '<meta http-equiv=refresh content="5; url=/b">'],
  ['isLoginForm', true, `<nav>${'<a href="/b">Section name</a>'.repeat(80)}</nav>${LOGIN_FORM}`],
  ['isLoginForm', false, `<aside>${LOGIN_FORM}</aside><p>News</p>`],
  ['isLoginForm', false, `${LOGIN_FORM}${'<img src=a.jpg>'.repeat(20)}`],
  ['isLoginForm', false, `<template>${LOGIN_FORM}</template><p>News</p>`],
  ['isCookieChallenge', false, '<div id=app></div><script>document.cookie="a=1";if(a)location.reload()</script>'],
])('sets %s to %s for %j', (flag, expected, html) => {
  expect(classifyPage(html)?.[flag] ?? false).toBe(expected);
});

it('distinguishes HTML after a long comment from a script that begins with one', () => {
  expect(classifyPage(`<!-- ${'licence -> '.repeat(99)} --><!-- b --><!doctype html><p>A`).bodyFormat).toBeUndefined();
  expect(classifyPage('<!--\ndocument.write("<p>A");\n//-->').bodyFormat).toBe('text');
});

it('returns undefined for a prefix until it has the text of an article', () => {
  expect(classifyPage('<title>A</title><p>Text', false)).toBeUndefined();
  expect(classifyPage(`<title>A</title><p>${'Text '.repeat(500)}`, false)).toEqual({ isLong: true });
});
