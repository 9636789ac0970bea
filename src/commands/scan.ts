import { existsSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { isAnchorMissing } from '../audit/rules/anchors.js';
import { type Options, parseSettings, type Settings } from '../config/settings.js';
import { executeRun, type RunJob } from '../engine/execute-run.js';
import { createDefaultRequirements, type FetchRequirements } from '../engine/network.js';
import type { RunContext } from '../engine/run-context.js';
import type { RunEnvironment } from '../engine/run-dependencies.js';
import { createRunHandle, type Emit, emitAll, type Running } from '../engine/run-handle.js';
import { getResultReusePolicy } from '../history/result-reuse.js';
import { assertCredentialsHaveHost } from '../model/header-rules.js';
import type { Destination } from '../model/page.js';
import type { Result } from '../model/result.js';
import type { Hooks } from '../model/run.js';
import { getDocumentKind } from '../parsers/link-extractors.js';
import { type FoundFiles, findSourceFiles } from '../scanner/find-files.js';
import { createScanPage } from '../scanner/scan-pages.js';
import { readScannedLinks, type ScannedLink } from '../scanner/scanned-links.js';
import { type ScanTarget, SourceLoader } from '../scanner/source-loader.js';
import { PageStore } from '../storage/pages.js';
import { createCachedResultLookup } from '../storage/result-reuse.js';
import { ScanAnchorReader } from '../storage/scan-store.js';
import { UsageError } from '../util/errors.js';
import { stripCredentials } from '../util/url.js';
import { ListUrlChecker, type ProbeResult } from './list-url-checker.js';

/** The options of `linkledger scan` in camel case, with the caller's hooks. */
export type ScanOptions = Options<'scan'> & Hooks;

/** The result of a URL, with the anchors of its page if they were needed and are known. */
interface UrlOutcome {
  result: Result;
  anchors: string[] | undefined;
}

/** GitHub replaces the URL of an image's page in a repository with that of the image. */
const GITHUB_FILE_PAGE = /^https?:\/\/github\.com\/[^/]+\/[^/]+\/blob\//;

/**
 * Checks the links in source files. Yields every link, by file and position, once all are checked.
 *
 * @param inputs Each is a file, a directory or a glob.
 * @throws {UsageError} If an option is unknown or invalid.
 */
export function startScan(
  inputs: string | readonly string[],
  options: ScanOptions = {},
  environment: RunEnvironment = {},
): Running<ScannedLink> {
  const { signal, onProgress, onNotice, ...commandOptions } = options;
  const settings = parseSettings('scan', commandOptions);
  assertCredentialsHaveHost(settings.header);
  const { root } = settings;
  if (root !== undefined && !(existsSync(root) && statSync(root).isDirectory())) {
    throw new UsageError(`--root needs an existing directory, not "${root}".`);
  }
  return createRunHandle(signal, async (signal, emit) => {
    const job = new ScanJob(await findSourceFiles([inputs].flat()), settings, emit);
    return executeRun(job, settings, { signal, onProgress, onNotice }, environment);
  });
}

/** A scan is stored as a crawl of one site whose pages are the files, so the outputs of a crawl serve it too. */
class ScanJob implements RunJob {
  readonly command = 'scan';
  /** Paths are relative to the working directory, and a shell's expansion of a glob changes with every new file. */
  readonly target = resolve();
  readonly label = basename(this.target) || this.target;
  readonly name = 'scan';
  readonly fetchRequirements: FetchRequirements;
  readonly #files: FoundFiles;
  readonly #settings: Settings;
  readonly #emit: Emit<ScannedLink> | undefined;
  #targets: ReadonlyMap<string, ScanTarget> = new Map();

  constructor(files: FoundFiles, settings: Settings, emit: Emit<ScannedLink> | undefined) {
    this.fetchRequirements = createDefaultRequirements(settings.header);
    this.#files = files;
    this.#settings = settings;
    this.#emit = emit;
  }

  async loadInput(runContext: RunContext): Promise<void> {
    this.#targets = await new SourceLoader(runContext, this.#settings, this.#files).loadFiles(this.label);
  }

  async processPendingWork(runContext: RunContext): Promise<void> {
    const { db, runId, urls, results, queue, network, transactions, signal } = runContext;
    const pages = new PageStore(db, runId, urls);
    const storeOutcome = (urlId: number, { result, anchors }: UrlOutcome) =>
      transactions.write(() => {
        results.add(urlId, result);
        if (anchors) pages.add(urlId, createScanPage(anchors));
      });

    const findReusableOutcome = createOutcomeLookup(runContext, this.#settings);
    for (const [url, target] of this.#targets) {
      if (target.isLocal || results.getResult(target.id)) continue;
      const outcome = findReusableOutcome?.(target);
      if (outcome) storeOutcome(target.id, outcome);
      else queue.add({ id: target.id, url });
    }

    const urlChecker = new ListUrlChecker(network, this.#settings);
    await runContext.drainQueue(
      async ({ id, url }) => {
        const { fragments, isImage = false } = this.#targets.get(url) ?? {};
        const probeResult = await urlChecker.probeUrl(stripCredentials(url), {
          getBodyMode: () => (fragments ? 'page' : 'head'),
          destination: getDestination(url, isImage),
        });
        storeOutcome(id, { result: probeResult.result, anchors: getPageAnchors(probeResult) });
      },
      { onHostDone: network.closeIdleConnections },
    );
    transactions.commit();
    if (this.#emit) await emitAll(readScannedLinks(db, runId), this.#emit, signal);
  }
}

/** A URL is requested without its masked password, so an error status does not show that it is broken. */
function getDestination(url: string, isImage: boolean): Destination | undefined {
  if (url.includes('***')) return 'uncertain';
  return isImage && !GITHUB_FILE_PAGE.test(url) ? 'image' : undefined;
}

/** Returns the anchors of a complete HTML page, or undefined if a script or a redirect may supply the link's target. */
function getPageAnchors({ result, fetchResult }: ProbeResult): string[] | undefined {
  const finalResult = fetchResult?.finalResult;
  if (result.verdict !== 'ok' || finalResult?.kind !== 'response' || result.finalUrl.includes('#')) return undefined;
  const { page, head, isTruncated } = finalResult;
  const isHtml = getDocumentKind(result.finalUrl, result.contentType) === 'html';
  return page && isHtml && !isTruncated && !head?.isScriptShell ? JSON.parse(page.anchors) : undefined;
}

/** Applies `--max-age` and `--recheck`. A page is requested again if it lacked an anchor that is linked now. */
function createOutcomeLookup(
  runContext: RunContext,
  settings: Settings,
): ((target: ScanTarget) => UrlOutcome | undefined) | undefined {
  const policy = getResultReusePolicy(runContext, settings);
  if (!policy) return undefined;
  const findResult = createCachedResultLookup(runContext.db, policy);
  const previousAnchors = new ScanAnchorReader(runContext.db, policy.since);
  return ({ id, fragments = [] }) => {
    const result = findResult(id);
    const anchors = result && previousAnchors.getAnchors(id);
    const anchorSet = new Set(anchors);
    return result && ![...fragments].some((fragment) => isAnchorMissing(fragment, anchorSet))
      ? { result, anchors }
      : undefined;
  };
}
