import type { Resolver } from 'node:dns/promises';
import { createNetworkError } from '../../model/http.js';
import { getErrorCode } from '../../util/errors.js';
import { PromiseCache } from '../../util/promise-cache.js';
import { stripWwwPrefix } from '../../util/url.js';

/** Replaces NO_SUCH_HOST from a resolver that is not known to work. */
export const RESOLVER_UNVERIFIED = createNetworkError('dns', 'RESOLVER_UNVERIFIED');

/** `unknown`: the resolver has never resolved a name, and does not know the public suffix either. */
export type ResolverState = 'working' | 'failing' | 'unknown';

/** This many of the first names that resolved are kept, and as many of the latest. */
const REFERENCE_NAME_COUNT = 3;
/** RFC 6761 reserves these top-level domains, so no resolver has to know them. */
const RESERVED_NAME = /\.(invalid|example)\.?$/;
/** Many names under one suffix fail together and share one query. */
const SUFFIX_RESULT_TTL_MS = 100;
const MAX_CACHED_SUFFIXES = 10_000;

/** Distinguishes a name that does not exist from a resolver that fails for every name. */
export class ResolverCheck {
  readonly #createResolver: () => Resolver;
  readonly #referenceNames: string[] = [];
  readonly #activeResolvers = new Set<Resolver>();
  readonly #suffixQueries = new PromiseCache<boolean>({
    maxSize: MAX_CACHED_SUFFIXES,
    getTtlMs: () => SUFFIX_RESULT_TTL_MS,
  });
  #isClosed = false;

  /** Each query uses a new resolver from `createResolver`, whose cache is empty. */
  constructor(createResolver: () => Resolver) {
    this.#createResolver = createResolver;
  }

  get hasReferenceNames(): boolean {
    return this.#referenceNames.length > 0;
  }

  addReferenceName(name: string): void {
    const names = this.#referenceNames;
    if (!names.includes(name) && names.push(name) > 2 * REFERENCE_NAME_COUNT) names.splice(REFERENCE_NAME_COUNT, 1);
  }

  /** Queries names that resolved earlier or, if there is none on another site, the public suffix of `failedName`. */
  async getState(failedName: string): Promise<ResolverState> {
    const names = [...this.#referenceNames];
    const resolvesReference =
      names.length > 0 &&
      (await this.#hasSuccessfulQuery((resolver) =>
        names.map((name) => resolver.resolve4(name).catch((error) => acceptNoData(error) ?? resolver.resolve6(name))),
      ));
    if (resolvesReference) return 'working';
    if (names.some((name) => stripWwwPrefix(name) !== stripWwwPrefix(failedName))) return 'failing';
    if (RESERVED_NAME.test(failedName) || (await this.#resolvesPublicSuffix(failedName))) return 'working';
    if (names.length > 0) return 'failing';
    // NODATA, unlike NXDOMAIN, shows that the resolver reached the name's zone.
    const knowsName = await this.#hasSuccessfulQuery((resolver) => [resolver.resolve4(failedName).catch(acceptNoData)]);
    return knowsName ? 'working' : 'unknown';
  }

  close(): void {
    this.#isClosed = true;
    for (const resolver of this.#activeResolvers) resolver.cancel();
  }

  async #resolvesPublicSuffix(name: string): Promise<boolean> {
    const { publicSuffix, isIcann } = (await import('tldts')).parse(name);
    const suffix = publicSuffix ?? name;
    // A mistyped top-level domain does not exist, and then the root zone is the closest ancestor that does.
    const zones = isIcann ? [suffix] : [suffix, '.'];
    return this.#suffixQueries.get(suffix, () =>
      this.#hasSuccessfulQuery((resolver) => zones.map((zone) => resolver.resolveNs(zone).catch(acceptNoData))),
    );
  }

  async #hasSuccessfulQuery(startQueries: (resolver: Resolver) => Promise<unknown>[]): Promise<boolean> {
    if (this.#isClosed) return false;
    const resolver = this.#createResolver();
    this.#activeResolvers.add(resolver);
    try {
      await Promise.any(startQueries(resolver));
      return true;
    } catch {
      return false;
    } finally {
      this.#activeResolvers.delete(resolver);
      resolver.cancel();
    }
  }
}

function acceptNoData(error: unknown): undefined {
  if (getErrorCode(error) !== 'ENODATA') throw error;
}
