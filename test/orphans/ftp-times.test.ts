import { readdirSync, statSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { closeAfterTest } from '../file-sources/helpers.js';
import { formatTimeValue, startFtpServer } from '../support/ftp-server.js';
import { html, reply } from '../support/http-server.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

const HOUR_MS = 3_600_000;
/** Modification times relative to the start of the test. */
const AGES_MS = {
  'index.html': 2 * HOUR_MS,
  'old.pdf': 72 * HOUR_MS,
  'recent.pdf': HOUR_MS / 2,
  'new.pdf': -HOUR_MS / 4,
};
const UNDATED_ROUTES = { '/': reply(200, html('Home'), { 'content-type': 'text/html' }) };

/** Runs `orphans` against a server whose LIST times are `offsetHours` from UTC. `mdtmZone` is absent if it has no MDTM. */
async function findOrphansInZone(offsetHours, mdtmZone, routes = {}) {
  const site = await publish({ 'index.html': html('Home'), 'old.pdf': 'x', 'recent.pdf': 'x', 'new.pdf': 'x' }, routes);
  for (const [path, ageMs] of Object.entries(AGES_MS)) {
    const time = new Date(Date.now() - ageMs);
    utimesSync(`${site.root}/${path}`, time, time);
  }
  const getTime = (name, hours) => new Date(statSync(`${site.root}/${name}`).mtimeMs + hours * HOUR_MS);
  const formatLine = (name) => {
    const [, day, month, , time] = getTime(name, offsetHours).toUTCString().split(' ');
    return `-rw-r--r-- 1 web web ${statSync(`${site.root}/${name}`).size} ${month} ${day} ${time.slice(0, 5)} ${name}\r\n`;
  };
  const script = (line, session) => {
    if (line.startsWith('LIST')) return session.send(readdirSync(site.root).map(formatLine).join(''));
    if (!line.startsWith('MDTM')) return false;
    const time = getTime(line.slice(5), mdtmZone === 'local' ? offsetHours : 0);
    return session.reply(mdtmZone ? `213 ${formatTimeValue(time)}` : '502 Not implemented.');
  };
  const server = await closeAfterTest(startFtpServer(site.root, { script }));
  return findSiteOrphans(site, { files: server.address });
}

it.each([-11, 0, 5.75, 14])('measures the offset %d h of LIST times from Last-Modified', async (offsetHours) => {
  const { sure, why } = await findOrphansInZone(offsetHours, undefined);
  expect(sure).toEqual(['old.pdf', 'recent.pdf']);
  expect(why['new.pdf']).toBe('It was changed after the crawl began.');
});

it('uses MDTM when it is shown to be in UTC', async () => {
  const { sure, why } = await findOrphansInZone(-8, 'utc', UNDATED_ROUTES);
  expect(sure).toEqual(['old.pdf', 'recent.pdf']);
  expect(why['new.pdf']).toBe('It was changed after the crawl began.');
});

it.each([undefined, 'local'])(
  'reports only old files as certain when the zone is unknown (MDTM: %s)',
  async (mdtmZone) => {
    const { sure, why } = await findOrphansInZone(-8, mdtmZone, UNDATED_ROUTES);
    expect(sure).toEqual(['old.pdf']);
    expect(why['new.pdf']).toMatch(/^It may have changed after the crawl began/);
  },
);
