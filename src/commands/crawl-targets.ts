import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, resolve } from 'node:path';
import type { Settings } from '../config/settings.js';
import type { Crawler } from '../crawler/crawler.js';
import type { StartUrl } from '../crawler/sites.js';
import type { LocalOriginOverride } from '../downloader/router.js';
import type { Outcome, RunJob } from '../engine/execute-run.js';
import type { AccessPolicy, RunDependencies } from '../engine/run-dependencies.js';
import { getListName, type ListOptions, readList } from '../input/input-readers.js';
import { describeNonHttpUrl, isHttpUrl, parseInputUrl, type WebUrl } from '../input/url-parser.js';
import { assertCredentialsHaveHost, type HeaderRule } from '../model/header-rules.js';
import { RunError, UsageError } from '../util/errors.js';
import { formatCount } from '../util/format.js';
import { maskPasswords } from '../util/redaction.js';
import { toDisplayUrl, withScheme } from '../util/schemeless-url.js';
import { formatBasicAuthorization, stripWwwPrefix } from '../util/url.js';

/** The resolved arguments of `crawl` or `orphans`. */
export interface CrawlTargets {
  /** Identifies the ledger, and names the default output directory. */
  identity: Pick<RunJob, 'target' | 'label' | 'name'>;
  startUrls: StartUrl[];
  headerRules: HeaderRule[];
  localOrigins: LocalOriginOverride[];
  /** One message for each row of a list that was skipped. */
  notices: string[];
}

type ArgumentType = 'site' | 'list' | 'directory';

const DEFAULT_BASE_URL = 'http://localhost/';
const MAX_SITES = 100_000;

/**
 * Resolves the arguments of a crawl to start URLs. A directory gets a `StaticHost`.
 *
 * @param args - Each is a start URL, the path of a list of start URLs, or the directory of a built site.
 * @throws {UsageError} If an argument is none of those.
 */
export async function resolveCrawlTargets(
  args: readonly string[],
  settings: Pick<Settings, 'baseUrl' | 'header' | 'encoding' | 'urlColumn' | 'sheet'>,
  { denyFileSystem }: Pick<AccessPolicy, 'denyFileSystem'>,
): Promise<CrawlTargets> {
  const types = args.map((arg) => (denyFileSystem ? 'site' : detectArgumentType(arg)));
  const [directory, ...extraDirectories] = args.filter((_, index) => types[index] === 'directory');
  if (args.length === 0) throw new UsageError('Name a site to crawl.');
  if (extraDirectories.length > 0) throw new UsageError('A crawl takes one directory at a time.');
  if (settings.baseUrl && !directory) throw new UsageError('--base-url needs a directory to crawl.');

  const baseUrl = new URL((settings.baseUrl ?? DEFAULT_BASE_URL).replace(/\/*([?#].*)?$/, '/'));
  const notices: string[] = [];
  const sites: WebUrl[] = [];
  const identities: { target: string; name: string }[] = [];
  for (const [index, arg] of args.entries()) {
    if (types[index] === 'list') {
      for await (const site of readSiteList(arg, settings, (message) => notices.push(message))) sites.push(site);
      identities.push({ target: arg === '-' ? 'standard input' : resolve(arg), name: getListName(arg) });
    } else if (types[index] === 'directory') {
      sites.push(parseSiteUrl(baseUrl.href));
      identities.push({ target: resolve(arg), name: basename(resolve(arg)) });
    } else {
      const site = parseSiteUrl(arg);
      sites.push(site);
      identities.push({ target: toDisplayUrl(site.url), name: withScheme(site.url).host });
    }
  }

  const headerRules = createHeaderRules(sites, settings.header);
  const staticHost = directory
    ? new (await import('../crawler/directory/static-host.js')).StaticHost(directory, baseUrl)
    : undefined;
  const targets = identities.map(({ target }) => target).toSorted();
  return {
    identity: {
      target: targets.join(' '),
      label: targets.map((target) => (isAbsolute(target) ? basename(target) : target)).join(' '),
      name: `${identities[0]?.name}${identities.length > 1 ? '-and-others' : ''}`,
    },
    startUrls: [...new Set(sites.map(({ url }) => url))].map((url) => ({
      name: toDisplayUrl(url),
      url,
      isLocalDirectory: staticHost !== undefined && url === baseUrl.href,
      directory: url === baseUrl.href ? staticHost?.directory : undefined,
    })),
    headerRules,
    localOrigins: staticHost ? [staticHost] : [],
    notices,
  };
}

/** Throws UsageError if `--save-pages` is set for a run that has no output directory. */
export function assertCanSavePages(
  { savePages, out }: Pick<Settings, 'savePages' | 'out'>,
  { outputRoot }: Pick<RunDependencies, 'outputRoot'>,
): void {
  if (savePages && !out && !outputRoot) throw new UsageError('--save-pages needs --out.');
}

/** Throws RunError if no start page could be crawled, so that an empty result is not mistaken for a healthy site. */
export function assertCrawled(
  { summary, folder: outputDirectory, files }: Outcome,
  crawler: Pick<Crawler, 'isStartBlockedByRobots'> | undefined,
): void {
  const sites = summary.crawl?.sites ?? [];
  const startFailures = sites.map(({ gaps }) => gaps.find(({ kind }) => kind === 'start')?.examples[0]);
  if (startFailures.includes(undefined)) return;
  const siteName = sites[0]?.site ?? '';
  const headline =
    sites.length > 1 ? `No start page could be crawled, such as ${siteName}` : `${siteName} cannot be crawled`;
  const hint = crawler?.isStartBlockedByRobots(siteName) ? ' Its owner can override that with --no-obey-robots.' : '';
  const outputNote = outputDirectory !== undefined && files.length === 0 ? ' The earlier outputs were kept.' : '';
  throw new RunError(`${headline}. ${startFailures[0]?.detail}${hint}${outputNote}`, { isFinal: true });
}

function detectArgumentType(arg: string): ArgumentType {
  if (/^https?:/i.test(arg)) return 'site';
  const stats = existsSync(arg) && arg !== '-' ? statSync(arg) : undefined;
  if (stats?.isDirectory()) return 'directory';
  if (stats && /\.html?$/i.test(arg)) throw new UsageError(`${arg} is one page. Name the directory of its site.`);
  if (!stats && /^\.{0,2}[/\\](?!\/)/.test(arg)) {
    throw new UsageError(`"${arg}" is not a site, list or directory: it does not exist.`);
  }
  return stats || arg === '-' || /\.(csv|tsv|txt|gz)$/i.test(arg) ? 'list' : 'site';
}

function parseSiteUrl(text: string): WebUrl {
  const parsedUrl = parseInputUrl(text);
  if (isHttpUrl(parsedUrl)) return parsedUrl;
  throw new UsageError(`"${maskPasswords(text)}" is not a site, list or directory. ${describeNonHttpUrl(parsedUrl)}`);
}

async function* readSiteList(
  path: string,
  options: ListOptions,
  onNotice: (message: string) => void,
): AsyncGenerator<WebUrl> {
  let siteCount = 0;
  for await (const rows of (await readList(path, options)).batches) {
    for (const { parsedUrl } of rows) {
      if (isHttpUrl(parsedUrl)) {
        if (++siteCount > MAX_SITES) throw new UsageError(`A crawl takes up to ${formatCount(MAX_SITES, 'site')}.`);
        yield parsedUrl;
      } else if (parsedUrl.kind === 'web' || parsedUrl.classification.reason !== 'empty') {
        onNotice(
          `Left out "${parsedUrl.kind === 'web' ? parsedUrl.url : parsedUrl.text}". ${describeNonHttpUrl(parsedUrl)}`,
        );
      }
    }
  }
  if (siteCount === 0) throw new UsageError(`${path} contains no site URL.`);
}

/** Binds each `--header` without a host, and the credentials of each start URL, to the site with and without `www.`. */
function createHeaderRules(sites: readonly WebUrl[], userRules: readonly HeaderRule[]): HeaderRule[] {
  const getBareHost = ({ url }: WebUrl) => stripWwwPrefix(withScheme(url).host);
  const bindRule = (site: WebUrl, rule: HeaderRule) => {
    const bareHost = getBareHost(site);
    return [bareHost, `www.${bareHost}`].map((host) => ({ ...rule, host }));
  };
  const siteByHost = new Map(sites.map((site) => [getBareHost(site), site]));
  if (siteByHost.size > 1) assertCredentialsHaveHost(userRules);
  const hostlessRules = userRules.filter(({ host }) => !host);
  const boundRules = [...siteByHost.values()].flatMap((site) => hostlessRules.flatMap((rule) => bindRule(site, rule)));
  const authorizationRules = sites.flatMap((site) =>
    site.credentials
      ? bindRule(site, { name: 'authorization', value: formatBasicAuthorization(site.credentials) })
      : [],
  );
  // Only a site's own start URL, never another site's link, decides whether its credentials may be sent over HTTP.
  const rules = [...userRules.filter(({ host }) => host), ...boundRules, ...authorizationRules].map((rule) => ({
    ...rule,
    allowCleartext: siteByHost.get(stripWwwPrefix(rule.host ?? ''))?.url.startsWith('http:'),
  }));
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()];
}
