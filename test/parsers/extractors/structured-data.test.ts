import { expect, it } from 'vitest';
import { read } from '../../support/pages.js';

const readJsonLd = (json: string) => read(`<script type="application/ld+json">${json}</script>`);
const readFeed = (xml: string) => read(xml, { contentType: 'application/xml' }).paths;

it('reads the fetchable URLs of JSON-LD, and no identifier, term or template', () => {
  const graph = {
    '@context': { url: 'https://schema.org/url' },
    '@id': 'https://site.test/#id',
    url: 'https://site.test/#organization',
    image: ['a.jpg', { contentUrl: '/b.jpg' }],
    license: 'MIT',
    availability: 'https://schema.org/InStock',
    target: { url: 'https://site.test/?s={term}' },
    itemListElement: [{ item: { '@id': '/section/' } }],
  };
  const { paths, links } = readJsonLd(JSON.stringify(graph));
  expect(paths.sort()).toEqual(['/', '/b.jpg', '/docs/a.jpg', '/section/']);
  expect(links[0]).toEqual([0, 'json-ld', 'url']);
});

it('keeps the file names of invalid JSON-LD as path references', () => {
  expect(readJsonLd('{"image": "/a.jpg",}')).toMatchObject({
    paths: [],
    pathReferences: expect.arrayContaining(['/a.jpg']),
  });
});

it('reads the links, enclosures and HTML of an RSS feed', () => {
  const paths = readFeed(`<?xml version="1.0"?><rss><channel><link>https://site.test/</link>
    <atom:link rel="hub" href="https://hub.test/"/><image><url>/logo.png</url></image>
    <item><link> /post?a=1&amp;b=2 </link><guid>https://site.test/?p=1</guid><slash:comments>3</slash:comments>
    <enclosure url="/a.mp3"/><itunes:image href="/cover.jpg"/>
    <description>&lt;img src="/escaped.png"&gt;&lt;a href="ambiguous.html"&gt;</description>
    <content:encoded><![CDATA[<a href="/cdata">x</a><a href="#note">]]></content:encoded></item></channel></rss>`);
  expect(paths).toEqual(['/', '/logo.png', '/post?a=1&b=2', '/a.mp3', '/cover.jpg', '/escaped.png', '/cdata']);
});

it('applies xml:base in an Atom feed, and reads no markup in text content', () => {
  const paths = readFeed(`<feed xml:base="/blog/"><entry xml:base="2024/"><link href="a"/>
    <content type="xhtml"><div><img src="a.png"/></div></content></entry>
    <entry><link href="b"/><summary type="text">&lt;a href="/example"&gt;</summary></entry></feed>`);
  expect(paths).toEqual(['/blog/2024/a', '/blog/2024/a.png', '/blog/b']);
});

it('finds no link in other XML', () => {
  expect(readFeed('<catalog><link>/a</link></catalog>')).toEqual([]);
});
