import { describe, expect, it } from 'vitest';
import { read, SITE } from '../../support/pages.js';

it('reads the title, heading, description and canonical URL', () => {
  const { head, metadata } = read(`<title>A &amp; <b></title><meta name=Description content=" Two\n lines ">
    <link rel="Canonical" href="main#x"><svg><title>Icon</title></svg><h1>Big <i>news</i></h1><h1>Later</h1>`);
  expect(head).toEqual({ title: 'A & <b>', heading: 'Big news', refreshUrl: '' });
  expect(metadata).toMatchObject({ description: 'Two lines', canonical: `${SITE}/docs/main` });
});

describe('robots directives', () => {
  it.each([
    ['<meta name=ROBOTS content="NoIndex, follow">', true, false],
    ['<meta name=robots content=none>', true, true],
    ['<meta name=linkledger content="nofollow"><meta name=robots content=all>', false, true],
    ['<meta name=googlebot content="noindex">', false, false],
    ['<meta name=robots content="max-image-preview: none">', false, false],
  ])('applies %s', (html, noindex, nofollow) => {
    expect(read(html).metadata).toMatchObject({ noindex, nofollow });
  });

  it.each([
    ['noindex', true, false],
    ['googlebot: noindex, nofollow', false, false],
    ['googlebot: noindex\nnofollow', false, true],
    ['googlebot: noindex, LinkLedger: nofollow', false, true],
    ['max-image-preview:none, nofollow', false, true],
    ['unavailable_after: Friday, 25 Jun 2100 15:00:00 PST, noindex', true, false],
  ])('applies the header %j', (robotsHeader, noindex, nofollow) => {
    expect(read('', { robotsHeader, agent: 'linkledger/1.0' }).metadata).toMatchObject({ noindex, nofollow });
  });
});

it('finds analytics tags in scripts, but not in prose', () => {
  const html = `<script src="https://www.googletagmanager.com/gtag/js?id=G-ABC123"></script>
    <script>gtag('config', 'G-ABC123'); ga('create', "UA-12345-1"); play('G-MAJOR7x')</script>
    <script src="https://plausible.io/js/script.js"></script><code>"GTM-ABCD12"</code>`;
  expect(read(html).metadata.analytics).toEqual(['G-ABC123', 'UA-12345-1', 'plausible']);
});

describe('alt text', () => {
  it('reports each image without alt once', () => {
    expect(read('<img src=a.png><img src=./a.png>').metadata.issues).toEqual([['missing_alt', `${SITE}/docs/a.png`]]);
  });

  it.each(['IMG_0042', 'cat.JPG', 'image'])('reports %j as useless_alt', (alt) => {
    expect(read(`<img src=a.png alt="${alt}">`).metadata.issues).toEqual([['useless_alt', alt]]);
  });

  it.each(['alt', 'alt=""', 'alt="Photo of a cat"', 'role=presentation', 'aria-hidden=true', 'aria-label=Cat'])(
    'accepts an image with %s',
    (attribute) => expect(read(`<img src=a.png ${attribute}>`).metadata.issues).toEqual([]),
  );
});

describe('mixed content', () => {
  const html = `<script src="http://cdn.test/a.js"></script><a href="http://other.test/">x</a>
    <link rel=canonical href="http://site.test/"><script src="http://localhost:3000/b.js"></script>`;

  it('is reported for the http: resources of an https: page', () => {
    expect(read(html).metadata.issues).toEqual([['mixed_content', 'http://cdn.test/a.js']]);
  });

  it('is not reported for an http: page', () => {
    expect(read(html, { url: 'http://site.test/' }).metadata.issues).toEqual([]);
  });
});
