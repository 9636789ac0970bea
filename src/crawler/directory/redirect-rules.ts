/** One line of a `_redirects` file, as Netlify, Cloudflare Pages and GitLab Pages read it. */
export interface RedirectRule {
  /** Matches a URL's path, with or without a trailing slash. Its groups are the values of `placeholders`. */
  pattern: RegExp;
  placeholders: string[];
  /** Query parameters that the URL must have, each with a literal value or a `:placeholder`. */
  parameters: [name: string, value: string][];
  target: string;
  status: number;
  /** The rule applies even if a file has the requested path. */
  isForced: boolean;
}

/** The result of applying a rule to a URL. */
export interface RedirectMatch {
  target: URL;
  status: number;
  isForced: boolean;
}

const RULE_LINE = /^(\S+)((?:\s+[^\s/=]+=\S*)*)\s+(\S+)(?:\s+(\d{3})(!)?)?(?:\s+#.*)?$/;
const PLACEHOLDER = /(:[a-z]\w*|\*)/i;

/** Parses a `_redirects` file. A rule for another host, or with a condition such as `Country=`, is omitted. */
export function parseRedirectRules(text: string, baseUrl: URL): RedirectRule[] {
  return text.split(/[\r\n]+/).flatMap((line) => {
    const [, source = '#', parameters = '', target = '', status = '301', force] = RULE_LINE.exec(line.trim()) ?? [];
    const sourceUrl = source.startsWith('#') ? null : URL.parse(source, baseUrl.origin);
    if (sourceUrl?.origin !== baseUrl.origin) return [];
    // Odd indexes hold the placeholders.
    const parts = sourceUrl.pathname.replace(/\/$/, '').split(PLACEHOLDER);
    const pattern = parts
      .map((part, index) => (index % 2 === 0 ? escapeRegExp(part) : part === '*' ? '(.*)' : '([^/]+)'))
      .join('');
    return {
      // `/docs/*` matches `/docs` too.
      pattern: new RegExp(`^${pattern.replace(/\/\(\.\*\)$/, '(?:/(.*))?')}/?$`, 's'),
      placeholders: parts.filter((_, index) => index % 2 === 1).map((part) => (part === '*' ? ':splat' : part)),
      parameters: [...new URLSearchParams(parameters.trim().replace(/\s+/g, '&'))],
      target,
      status: Number(status),
      isForced: force !== undefined,
    };
  });
}

/** Applies the first of `rules` that matches `url`. */
export function matchRedirectRule(rules: readonly RedirectRule[], url: URL): RedirectMatch | undefined {
  for (const { pattern, placeholders, parameters, target, status, isForced } of rules) {
    const match = pattern.exec(url.pathname);
    if (!match || !parameters.every(([name, value]) => hasParameter(url, name, value))) continue;
    const values = new Map(placeholders.map((placeholder, index) => [placeholder, match[index + 1] ?? '']));
    for (const [name, value] of parameters) values.set(value, encodeURIComponent(url.searchParams.get(name) ?? ''));
    const location = target.replace(/:[a-z]\w*/gi, (placeholder) => values.get(placeholder) ?? placeholder);
    const targetUrl = URL.parse(location, url.origin);
    if (targetUrl) return { target: targetUrl, status, isForced };
  }
  return undefined;
}

function hasParameter({ searchParams }: URL, name: string, value: string): boolean {
  return value.startsWith(':') ? searchParams.has(name) : searchParams.get(name) === value;
}

function escapeRegExp(text: string): string {
  return text.replace(/[$()+.?[\\\]^{|}]/g, '\\$&');
}
