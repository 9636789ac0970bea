import { parsePage } from '../../src/parsers/link-extractors.js';

export const SITE = 'https://site.test';

/** Parses `content` as the HTML page `/docs/page.html`, unless `source` overrides that. */
export function read(content, source = {}) {
  const { head, page } = parsePage(Buffer.from(content), {
    url: `${SITE}/docs/page.html`,
    contentType: 'text/html',
    robotsHeader: '',
    agent: 'linkledger',
    pathReferences: true,
    ...source,
  });
  return { head, ...page, paths: page.targets.map((target) => target.replace(SITE, '')) };
}
