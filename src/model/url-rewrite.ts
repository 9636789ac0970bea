import { isSchemeless, withScheme } from '../util/schemeless-url.js';

/** One `--rewrite` rule. Both prefixes are normalized URLs, and either both or neither end with a slash. */
export interface RewriteRule {
  from: string;
  to: string;
}

/** Applies `--rewrite` to the URLs of one redirect chain, and converts the requested URLs back for the outputs. */
export class UrlRewriter {
  readonly #rules: readonly RewriteRule[];
  readonly #originalByRewritten = new Map<string, string>();
  readonly #appliedRules: RewriteRule[] = [];

  constructor(rules: readonly RewriteRule[]) {
    this.#rules = rules;
  }

  /** True once a rule has matched. */
  get hasRewritten(): boolean {
    return this.#appliedRules.length > 0;
  }

  /** Applies the first rule that matches `url`. A URL without a scheme matches as https or as http. */
  rewriteUrl(url: string): string {
    const variants = isSchemeless(url) ? [withScheme(url, 'https').href, withScheme(url, 'http').href] : [url];
    for (const rule of this.#rules) {
      for (const variant of variants) {
        const rewrittenUrl = replacePrefix(variant, rule.from, rule.to);
        // If `to` is below `from`, a redirect within `to` must not get the prefix a second time.
        if (rewrittenUrl === undefined || (rule.to.startsWith(rule.from) && variant.startsWith(rule.to))) continue;
        this.#originalByRewritten.set(rewrittenUrl, variant);
        this.#appliedRules.push(rule);
        return rewrittenUrl;
      }
    }
    return url;
  }

  /** Reverses the rules that `rewriteUrl` has applied, also for a URL that a relative redirect led to. */
  restoreUrl(url: string): string {
    let originalUrl = this.#originalByRewritten.get(url);
    for (const { from, to } of this.#appliedRules.toReversed()) originalUrl ??= replacePrefix(url, to, from);
    return originalUrl ?? url;
  }
}

/** Returns undefined unless `url` starts with `prefix`. The prefix `/blog/` also matches `/blog` and `/blog?page=2`. */
function replacePrefix(url: string, prefix: string, replacement: string): string | undefined {
  if (url.startsWith(prefix)) return replacement + url.slice(prefix.length);
  const rest = url.slice(prefix.length - 1);
  const isDirectoryItself = prefix.endsWith('/') && url.startsWith(prefix.slice(0, -1)) && /^(?:$|[?#])/.test(rest);
  return isDirectoryItself ? new URL(replacement.slice(0, -1) + rest).href : undefined;
}
