import { realpathSync } from 'node:fs';
import { dirname, relative, sep } from 'node:path';
import { toFlagName } from '../config/option.js';
import type { CrawlSettings, FileSettings, NetworkSettings, RequestSettings } from '../config/settings.js';
import { DnsResolver } from '../downloader/transport/dns-resolver.js';
import { createProxyPool, readProxyUrls } from '../engine/network.js';
import type { RunContext } from '../engine/run-context.js';
import type { AccessPolicy, RunDependencies } from '../engine/run-dependencies.js';
import { walkDirectories } from '../file-sources/directory-walker.js';
import { getDirname, joinPath } from '../file-sources/file-path.js';
import type { FileSource, LinkEntry, SourceOptions } from '../file-sources/file-source.js';
import {
  getRelativePath,
  getRootDirectories,
  type Mount,
  resolveMounts,
  toRootRelativePath,
} from '../file-sources/mounts.js';
import { openSource } from '../file-sources/open-source.js';
import { getSourceLabel, parseSource } from '../file-sources/source-url.js';
import type { Hooks } from '../model/run.js';
import { ListingStore } from '../storage/files.js';
import { readCaFile } from '../util/certificates.js';
import { UsageError } from '../util/errors.js';
import { isPrivateIp } from '../util/ip-address.js';
import { getExtension } from '../util/url.js';

/** The caller's hooks for a run that has a file source. */
export type SourceHooks = Hooks & Pick<SourceOptions, 'askPassword'>;

/** An open file source, with the directories of it that the site serves. */
export interface MountedSource {
  source: FileSource;
  mounts: Mount[];
}

type SourceSettings = FileSettings & NetworkSettings & Pick<RequestSettings, 'timeout'>;
type ListingContext = Pick<
  RunContext,
  'db' | 'runId' | 'transactions' | 'signal' | 'outputDirectory' | 'recordListedFiles'
>;

const LOCAL_FILE_OPTIONS = ['keepList', 'accessLog', 'dbDump', 'knownHosts', 'keyFile', 'proxyList'] as const;

/** Throws UsageError if `denyFileSystem` is true and an option names a file outside `uploadDirectory`. */
export function assertNoLocalFiles(
  settings: Pick<SourceSettings, (typeof LOCAL_FILE_OPTIONS)[number]>,
  { denyFileSystem, uploadDirectory }: Pick<AccessPolicy, 'denyFileSystem' | 'uploadDirectory'>,
): void {
  const isDenied = (path: string) => dirname(path) !== uploadDirectory;
  const name = denyFileSystem && LOCAL_FILE_OPTIONS.find((option) => [settings[option] ?? []].flat().some(isDenied));
  if (name) throw new UsageError(`--${toFlagName(name)} names a file on this machine, which is not allowed here.`);
}

/**
 * Connects to a file source and resolves `--map`, so that a wrong password or path is reported before a run begins.
 * The caller must close the returned `source`.
 *
 * @param sourceUrl - An `ftp://`, `ftps://` or `sftp://` URL, or a local path.
 */
export async function openMountedSource(
  sourceUrl: string,
  settings: SourceSettings,
  environment: AccessPolicy & Pick<RunDependencies, 'resolver'>,
  { askPassword, onNotice }: Pick<SourceHooks, 'askPassword' | 'onNotice'>,
): Promise<MountedSource> {
  const location = parseSource(sourceUrl);
  if (location.kind === 'local' && environment.denyFileSystem) {
    throw new UsageError('A local directory is not allowed as a source here. Use ftp://, ftps:// or sftp://.');
  }
  const requiresPublicIp = location.kind !== 'local' && environment.denyPrivateIp && !settings.allowPrivate;
  const proxyPool = createProxyPool(await readProxyUrls(settings), environment, () => {});
  const source = await openSource(sourceUrl, {
    askPassword,
    onNotice,
    selectProxy: (serverUrl) => proxyPool.choose(serverUrl, false),
    ftpTls: settings.ftpTls,
    denyLocalCredentials: environment.denyFileSystem,
    ipAddress: requiresPublicIp ? await resolvePublicIp(location.host, settings, environment.resolver) : undefined,
    ftpActive: settings.ftpActive,
    caCertificates: settings.caFile ? [await readCaFile(settings.caFile)] : [],
    insecureHosts: settings.insecure,
    knownHostsFile: settings.knownHosts,
    keyFile: settings.keyFile,
    timeoutMs: settings.timeout,
  });
  try {
    return { source, mounts: await resolveMounts(source, settings.map) };
  } catch (error) {
    source.close();
    throw error;
  }
}

/** Lists the directories that the run has not listed yet. Each is stored in one write, so a killed run can resume. */
export async function listMountedSource(
  context: ListingContext,
  { source, mounts }: MountedSource,
  settings: Pick<CrawlSettings, 'ignoreDirs' | 'ignoreTypes'>,
): Promise<void> {
  const { db, runId, transactions, signal, outputDirectory } = context;
  const ignoreDirs = [...settings.ignoreDirs, ...getOutputExclusions(source, outputDirectory)];
  const listingStore = new ListingStore(db, runId);
  const roots = getRootDirectories(mounts);
  const { pending, fileCount } = listingStore.begin(getSourceLabel(source.location), mounts, roots);
  const isIgnored = (path: string) => settings.ignoreTypes.includes(getExtension(path));
  context.recordListedFiles(fileCount);
  for await (const listing of walkDirectories(source, { pending, ignoreDirs, signal })) {
    const links = listing.links.map((link) => ({
      ...link,
      target: link.target ?? resolveMappedLinkTarget(source, roots, link),
    }));
    transactions.write(() => listingStore.add({ ...listing, links }, isIgnored));
    context.recordListedFiles(listing.files.length + links.length);
  }
}

/** Returns an `--ignore-dirs` entry for the output directory if it is inside a local source: it is not site content. */
function getOutputExclusions(source: FileSource, outputDirectory: string | undefined): string[] {
  if (outputDirectory === undefined || source.location.kind !== 'local') return [];
  const path = relative(source.root, realpathSync(outputDirectory)).replaceAll(sep, '/');
  return getRelativePath('', path) ? [`/${path}`] : [];
}

/** A source reports no symlink target outside its root, but a directory there that `--map` names is also listed. */
function resolveMappedLinkTarget(source: FileSource, roots: string[], { path, text }: LinkEntry): string | undefined {
  if (text === undefined) return undefined;
  const target = toRootRelativePath(source, text.startsWith('/') ? text : joinPath(getDirname(path), text));
  return roots.some((root) => getRelativePath(root, target) !== undefined) ? target : undefined;
}

/** Returns the first IP address of `host`. Throws UsageError if it has none, or if any is private. */
async function resolvePublicIp(
  host: string,
  { dnsServer, timeout }: Pick<SourceSettings, 'dnsServer' | 'timeout'>,
  sharedResolver: RunDependencies['resolver'],
): Promise<string> {
  const resolver = sharedResolver ?? new DnsResolver(dnsServer, timeout);
  const ipAddresses = await resolver.resolve(host).finally(() => {
    if (!sharedResolver) resolver.close();
  });
  const [ipAddress] = Array.isArray(ipAddresses) && !ipAddresses.some(isPrivateIp) ? ipAddresses : [];
  if (ipAddress) return ipAddress;
  throw new UsageError(`The source's host ${host} has no public IP address, and private ones are not allowed here.`);
}
