import { describe, expect, it } from 'vitest';
import { pickReferenceHeaders } from '../../src/parsers/header-links.js';
import { parseRobots } from '../../src/parsers/robots-txt/robots-txt.js';
import { read } from '../support/pages.js';

const encodeBase64 = (text: string) => Buffer.from(text).toString('base64');

describe('destinations', () => {
  it.each([
    ['<img src=/x>', 'image'],
    ['<picture><source srcset="/x 2x"></picture>', 'image'],
    ['<video poster=/x></video>', 'image'],
    ['<link rel="shortcut icon" href=/x>', 'image'],
    ['<p style="background:url(/x)">', 'image'],
    ['<meta property=og:image content=/x><img src=/x>', 'image'],
    ['<script src=/x></script>', 'script'],
    ['<link rel=modulepreload href=/x>', 'script'],
    ['<link rel=stylesheet href=/x>', 'style'],
    ['<style>@import "/x";</style>', 'style'],
    ['<style>@font-face{src:local(a),url(/x#iefix)}</style>', 'font'],
    ['<link rel=preload as=font href=/x>', 'font'],
    ['<form action=/x></form>', 'form'],
    ['<form action=/x></form><a href=/x>x</a>', undefined],
    ['<a href=/x><img src=/x></a>', undefined],
    ['<iframe src=/x></iframe>', undefined],
    ['<link rel=prefetch href=/x>', undefined],
    ['<script type=text/template src=/x></script>', undefined],
    ['<p style="filter:url(/x#blur)">', undefined],
  ])('of %s is %s', (html, destination) => {
    const { paths, destinations } = read(html);
    expect({ paths, destinations }).toEqual({ paths: ['/x'], destinations: destination ? [[0, destination]] : [] });
  });
});

describe('targets', () => {
  it.each([
    ['<a href="/a|b^c[d]?e|f^g">x</a>', ['/a%7Cb%5Ec[d]?e|f^g']],
    ['<svg><rect fill="url(/p.svg#a)" stroke="url(#b)" cursor="url(/c.png),auto"/></svg>', ['/p.svg', '/c.png']],
    ['<p style="--a:url(a.png);--b:url(/b.png);background:url(c.png)">', ['/b.png', '/docs/c.png']],
    ['<style>:root{--a:url(a.png);--A:url(b.png)}p{background:var(--a)}</style>', ['/docs/a.png']],
    ['<style>.a--b:hover{background:url(a.png)}</style>', ['/docs/a.png']],
    ['<style>@property --a{initial-value:url(a.png)}</style>', []],
    ['<a href="/cdn-cgi/l/email-protection#2a4b6a48045e4f595e">x</a>', ['mailto:a@b.test']],
    ['<a href="/cdn-cgi/l/email-protection" data-cfemail="2a4b">x</a>', []],
    ['<iframe srcdoc="<base href=/inner/><img src=a.png>"></iframe>', []],
  ])('of %s are %j', (html, expectedPaths) => {
    expect(read(html).paths).toEqual(expectedPaths);
  });

  it('include those of response headers, resolved against the response URL', () => {
    const referenceHeaders = pickReferenceHeaders({
      link: '<a,1.woff2>; title="x, <y>"; rel=preload; as=font, <next.html>; rel=next\n<//cdn.test>; rel=dns-prefetch',
      refresh: '30; url=later.html',
      'speculation-rules': '"/rules.json"',
      sourcemap: 'app.js.map',
      'content-security-policy': 'script-src /js/; report-uri /report.php',
    });
    const { paths, destinations, pathReferences } = read('<base href="/other/">', { referenceHeaders });
    expect(paths).toEqual(['/docs/a,1.woff2', '/docs/later.html', '/rules.json']);
    expect(destinations).toEqual([[0, 'font']]);
    expect(pathReferences).toEqual(expect.arrayContaining(['next.html', 'app.js.map', '/report.php']));
    expect(pathReferences).not.toContain('/js/');
  });
});

describe('path references', () => {
  const script = 'fetch("img/a.png")';
  const innerUrl = `data:text/javascript;base64,${encodeBase64(script)}`;

  it.each([
    `<script src="${innerUrl}"></script>`,
    `<script src="${innerUrl.replace(/(,.{6})/, '$1\n ')}"></script>`,
    `<script src="data:,${encodeURIComponent(script)}"></script>`,
    `<iframe src="data:text/html;base64,${encodeBase64(`<script src="${innerUrl}"></script>`)}"></iframe>`,
    `<style>@import url(data:text/css;base64,${encodeBase64('a{b:url(img/a.png)}')});</style>`,
    `<script>eval(atob('${encodeBase64(script)}'))</script>`,
    `<p data-settings="${encodeBase64('{"image":"img/a.png"}')}">`,
    `<script>load(String.fromCharCode(${[...Buffer.from('img/a.png')]}))</script>`,
    `<script>eval(function(p,a,c,k,e,d){}('0("1/2.3")',4,4,'load|img|a|png'.split('|'),0,{}))</script>`,
    `<iframe srcdoc="<p onclick='load(&amp;quot;img/a.png&amp;quot;)'>"></iframe>`,
    '<iframe srcdoc="<base href=/inner/><img src=img/a.png>"></iframe>',
    '<script type=importmap>{"imports":{"a":"img/a.png"}}</script>',
    '<script type=speculationrules>{"prefetch":[{"urls":["img/a.png"]}]}</script>',
    '<a href=/ ping="/other img/a.png">x</a>',
    '<photo-card image="img/a.png"></photo-card>',
    '<textarea hidden><img src="img/a.png"></textarea>',
    '<p style="--a:url(img/a.png)">',
    script,
  ])('include the file in %s', (html) => {
    expect(read(html).pathReferences).toContain('img/a.png');
  });
});

describe('passwords', () => {
  const url = 'https://user:SECRET.pw@host.test/a.png';

  it.each([
    `<title>${url}</title><h1>${url}</h1><meta name=description content="${url}">`,
    `<a href="/a#${url}" id="${url}">${url}</a><img src=a.png alt="${url}">`,
    `<a href="/go?to=${url}">x</a>`,
    `<a href="/go?to=${encodeURIComponent(url)}">${encodeURIComponent(url)}</a>`,
    `<a href="/go?to=${encodeURIComponent(encodeURIComponent(url))}">x</a>`,
    '<a href="https://user:SECRET#SECRET@host.test/">x</a>',
    '<a href="https://SECRET@host.test/">x</a>',
    '<a href="jdbc:mysql://user:SECRET@host.test/db">x</a>',
    `<script>load("${url.replaceAll('/', '\\/')}")</script>`,
    `<script>load("${url.replace('@', '\\u0040')}")</script>`,
    `<script>load("${url.replace('https:', '')}")</script>`,
    `<script>load("${url.replace(':SECRET', ':1234 SECRET')}")</script>`,
    `<script>load(atob("${encodeBase64(url)}"))</script>`,
    `<base href="${url}"><link rel=canonical href=a><img src=b.png>`,
  ])('are masked in %s', (html) => {
    expect(JSON.stringify(read(html))).not.toContain('SECRET');
  });

  it('make the enclosing URL uncertain, since it is not requested as written', () => {
    expect(read(`<a href="/go?to=${url}">x</a>`).destinations).toEqual([[0, 'uncertain']]);
  });

  it.each(['/go?to=https://host.test:8080&email=a@b.test', '/go?to=https://host.test/a:b@c', '/@user:a@b'])(
    'are not found in %s',
    (path) => {
      expect(read(`<a href="${path}">x</a>`).paths).toEqual([path]);
    },
  );

  it('are masked in the sitemap URLs of robots.txt', () => {
    expect(parseRobots(`Sitemap: ${url}`, 'linkledger').sitemaps).toEqual(['https://user:***@host.test/a.png']);
  });
});
