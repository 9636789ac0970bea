import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readCookieFile, writeCookieFile } from '../../src/session/cookie-file.js';
import { encodeLoginForm, parseLoginPage } from '../../src/session/login-form.js';
import { createTempDirectory } from '../support/program.js';

const COOKIE = { name: 'sid', value: 'a=b', domain: '.site.test', path: '/', expires: 0, secure: true };

function writeTempFile(content: string): string {
  const path = join(createTempDirectory(), 'cookies');
  writeFileSync(path, content, { mode: 0o644 });
  return path;
}

function submitForm(markup: string, contentType = 'text/html; charset=utf-8') {
  const { form } = parseLoginPage(Buffer.from(markup), contentType, new URL('https://site.test/a/login?next=1'));
  return form && `${form.action.href} ${encodeLoginForm(form, { user: 'ann', password: 'ä &' })}`;
}

it.each([
  ['a cookies.txt of curl', '# Netscape HTTP Cookie File\n\n#HttpOnly_.site.test\tTRUE\t/\tTRUE\t0\tsid\ta=b\n'],
  ['one with a BOM, CRLF and spaces', '\uFEFFsite.test    TRUE  /  TRUE  0  sid  a=b\r\n'],
  ['one of Python, without an expiry', '.site.test\tTRUE\t/\tTRUE\t\tsid\ta=b'],
  ['a storage state', JSON.stringify({ cookies: [{ ...COOKIE, httpOnly: true }], origins: [] })],
])('reads %s', async (_, content) => {
  expect(await readCookieFile(writeTempFile(content))).toEqual({ cookies: [COOKIE], origins: [] });
});

it.each(['sid=secret', '{"cookies": secret', '{"sid": "secret"}'])('refuses %s without quoting it', async (content) => {
  const error = await readCookieFile(writeTempFile(content)).catch((cause) => cause);
  expect(error.message).toContain('Give a Netscape cookies.txt');
  expect(error.message).not.toContain('secret');
});

it('makes an existing file readable by its owner only', async () => {
  const path = writeTempFile('');
  const origins = [{ origin: 'https://site.test', localStorage: [{ name: 'token', value: 'a' }] }];
  writeCookieFile(path, { cookies: [COOKIE], origins });
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(await readCookieFile(path)).toEqual({ cookies: [COOKIE], origins });
});

it('submits the fields that a browser would', () => {
  const markup = `<form method=post id=register><input name=n><input type=password name=p></form>
    <form method=POST id=f><input type=hidden name=t value="a&amp;b"><input name=user><input name=mail hidden>
    <input type=password name=p><input type=checkbox name=c checked><input type=checkbox name=unchecked>
    <input name=off disabled><select name=s><option>1<option selected>2</select>
    <button name=go value=1></button><button name=cancel></button></form><input form=f type=hidden name=x value=y>`;
  expect(submitForm(markup)).toBe(
    'https://site.test/a/login?next=1 t=a%26b&user=ann&mail=&p=%C3%A4+%26&c=on&s=2&go=1&x=y',
  );
});

it("reads a form inside a table, in the page's encoding", () => {
  const markup = '<table><form method=post action=in><tr><td><input name=u><input type=password name=p></form></table>';
  expect(submitForm(markup, 'text/html; charset=windows-1252')).toBe('https://site.test/a/in u=ann&p=%E4+%26');
});

it.each([
  '<form><input type=password name=p></form>',
  '<form method=post><input type=password></form>',
  '<form method=post><input type=password name=a><input type=password name=b></form>',
])('does not submit %s', (markup) => {
  expect(submitForm(markup)).toBeUndefined();
});
