import { describe, expect, it } from 'vitest';
import { read, SITE } from '../../support/pages.js';

describe('sources of links', () => {
  it.each([
    ['a', '<A HREF=/x.png>'],
    ['area', '<map><area href="/x.png"></map>'],
    ['link', '<link rel="preconnect icon" href="/x.png">'],
    ['link', '<link rel=preload imagesrcset="/x.png 2x">'],
    ['script', '<script src="/x.png"></script>'],
    ['img', '<img src="/x.png">'],
    ['img', '<img data-src="/x.png">'],
    ['img', '<img data-srcset="/x.png 2x">'],
    ['img', '<noscript><img src="/x.png"></noscript>'],
    ['img', '<template><img src="/x.png"></template>'],
    ['img', `<iframe srcdoc="<img src=&quot;/x.png&quot;>"></iframe>`],
    ['a', '<noframes><a href="/x.png">x</a></noframes>'],
    ['source', '<picture><source srcset="/x.png"></picture>'],
    ['video', '<video poster="/x.png"></video>'],
    ['audio', '<audio src="/x.png"></audio>'],
    ['track', '<track src="/x.png">'],
    ['iframe', '<iframe src="/x.png"></iframe>'],
    ['frame', '<frameset><frame src="/x.png"></frameset>'],
    ['object', '<object data="/x.png"></object>'],
    ['embed', '<embed src="/x.png">'],
    ['input', '<input type=IMAGE src="/x.png">'],
    ['td', '<table><td background="/x.png">'],
    ['use', '<svg><use xlink:href="/x.png"/></svg>'],
    ['feimage', '<svg><feImage href="/x.png"/></svg>'],
    ['meta', `<meta http-equiv="Refresh" content="9; URL='/x.png'">`],
    ['meta', '<meta property="og:image" content="/x.png">'],
    ['meta', '<meta name="twitter:image" content="/x.png">'],
    ['style', '<style>a { background: url(/x.png) }</style>'],
    ['section', '<SECTION style="background: url(&quot;/x.png&quot;)">'],
    ['div', '<div data-bg="/x.png">'],
    ['form', '<form action="/x.png">'],
    ['button', '<button formaction="/x.png" formmethod=get>'],
  ])('finds the %s in %s', (element, html) => {
    expect(read(html)).toMatchObject({ paths: ['/x.png'], links: [[0, element, expect.any(String)]], unfetched: [] });
  });

  it.each([
    '<link rel="preconnect" href="https://cdn.test"><link rel="DNS-Prefetch preconnect" href="//cdn.test">',
    '<img src="data:image/gif;base64,AA"><img src="blob:x"><iframe src="about:blank"></iframe>',
    '<a href=" JavaScript:go()">go</a>',
    '<img src=""><form action=""></form><form method=dialog action=/x></form><a name=x></a>',
    '<svg><use href="#icon"/><path style="fill:url(#a)"/></svg>',
    '<meta http-equiv=refresh content="45"><meta property="og:image" content="">',
    '<!-- <a href=/x> --><textarea><a href=/x></textarea><script>"<a href=/x>"</script>',
    '<script><!-- write("<script></script><a href=/x>") --></script>',
    '<div data-bg="dark" data-src="#dialog" data-lazy="true" data-background="#fff" data-original="Read on.">',
    '<img data-src="/a_{width}.jpg" data-srcset="/a_{width}.jpg 1x">',
    '<template><a href="/{{ id }}"></a></template>',
    '<html ng-app><a href="/{{ id }}"></a>',
    '<a href="/cut',
  ])('finds no target in %s', (html) => {
    expect(read(html).targets).toEqual([]);
  });

  it.each([
    '<form method="POST" action="/send.php">',
    '<button formaction="/send.php">',
    '<a href="/send.php" data-method="delete">',
    '<link rel="pingback" href="/send.php">',
  ])('marks the target of %s as unfetched', (html) => {
    expect(read(html)).toMatchObject({ paths: ['/send.php'], unfetched: [0] });
  });

  it('fetches a form action that is also a link target', () => {
    expect(read('<form method=post action=/x></form><a href=/x>').unfetched).toEqual([]);
  });

  it('lists URLs of other schemes', () => {
    expect(read('<a href="tel:5550100"></a><a href="mailto:a@b.test">').targets).toEqual([
      'tel:5550100',
      'mailto:a@b.test',
    ]);
  });

  it('ends a srcset URL only at a space', () => {
    const html = '<img srcset="/i/w_200,h_100/a.jpg 1x,/b.jpg 2x, data:image/gif;base64,AAAA 3x, /c,, d">';
    expect(read(html).paths).toEqual(['/i/w_200,h_100/a.jpg', '/b.jpg', '/c', '/docs/d']);
  });

  it('continues after a self-closing script in XHTML', () => {
    const html = '<script src="/a.js"/><a href="/b"/>';
    expect(read(html, { contentType: 'application/xhtml+xml' }).paths).toEqual(['/a.js', '/b']);
    expect(read(html).paths).toEqual(['/a.js']);
  });
});

describe('URLs', () => {
  it('resolves against the first base', () => {
    expect(read('<base href="/v2/"><base href="/v3/"><img src="a.png"><a href="#x">').paths).toEqual([
      '/v2/a.png',
      '/v2/',
    ]);
  });

  it('applies a late base to links, but not to earlier resources', () => {
    const html = '<script src="a.js"></script><a href="b"></a><base href="/v2/"><script src="a.js"></script>';
    expect(read(html).paths).toEqual(['/docs/a.js', '/v2/b', '/v2/a.js']);
  });

  it('gives one target for every spelling and fragment', () => {
    const { paths, links } = read('<a href="a#x"></a><a href="./a#"></a><a href="/docs/a"></a><a href="#top">');
    expect(paths).toEqual(['/docs/a', '/docs/page.html']);
    expect(links).toEqual([
      [0, 'a', '', 'x'],
      [0, 'a', '', ''],
      [0, 'a', ''],
      [1, 'a', '', 'top'],
    ]);
  });

  it('removes only the whitespace that browsers remove', () => {
    expect(read('<a href=" /guide/in\nstall "></a><a href="/a\u00a0">').paths).toEqual(['/guide/install', '/a%C2%A0']);
  });

  it('keeps an invalid URL, and continues', () => {
    const html = '<a href="http://[your-host]/x"></a><a href="/50%-off"></a><a href="/fine"></a>';
    expect(read(html).paths).toEqual(['http://[your-host]/x', '/50%-off', '/fine']);
  });

  it('decodes entities as attributes do', () => {
    expect(read('<a href="/?a=1&amp;b=2&copy=3">').paths).toEqual(['/?a=1&b=2&copy=3']);
  });

  it("encodes the path in UTF-8 and the query in the page's encoding", () => {
    const bytes = Buffer.from('<meta charset="windows-1252"><a href="/men\xfc?q=\xfc">', 'latin1');
    expect(read(bytes).paths).toEqual(['/men%C3%BC?q=%FC']);
  });

  it('masks every password', () => {
    const url = 'https://ann:hunter2@site.test/a.pdf';
    const html = `<a href="${url}">${url}</a><a href="http://ann:hunter2@[bad]/"></a><script>"${url}"</script>`;
    const page = read(html);
    expect(page.targets[0]).toBe('https://ann:***@site.test/a.pdf');
    expect(JSON.stringify(page)).not.toContain('hunter2');
  });

  it('lists an overlong URL, truncated, without fetching it', () => {
    const { targets, unfetched } = read(`<a href="/${'a'.repeat(9000)}">`);
    expect(targets).toEqual([`${SITE}/`.padEnd(8192, 'a')]);
    expect(unfetched).toEqual([0]);
  });
});

describe('link text and anchors', () => {
  it.each([
    ['<a href=x>\n  Fish <b>&amp;</b><br>chips </a> after', 'Fish & chips'],
    ['<a href=x>one<a name=y>two', 'one'],
    ['<a href=x> <img alt="Home"> </a>', 'Home'],
    ['<a href=x aria-label="Close"><style>b{}</style></a>', 'Close'],
    ['<img src=x alt=" A  cat ">', 'A cat'],
    [`<a href=x>${'a'.repeat(300)}`, 'a'.repeat(200)],
  ])('reads the text of %j', (html, text) => {
    expect(read(html).links[0][2]).toBe(text);
  });

  it('lists every id, and the names of links only', () => {
    const html = '<h2 id="größe"></h2><a name="old" id=new></a><input name=q><p id=new>';
    expect(read(html).anchors).toEqual(['größe', 'new', 'old']);
  });
});
