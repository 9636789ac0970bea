export interface RobotsDirectives {
  noindex: boolean;
  nofollow: boolean;
}

/** In these directives, the text before the colon is not a crawler name. */
const DIRECTIVE_WITH_VALUE = /^(?:max-[a-z-]+|unavailable_after)$/;

/** Parses the `X-Robots-Tag` directives for all crawlers or `agent`. A crawler name applies to the rest of its line. */
export function parseRobotsHeader(header: string, agent: string): RobotsDirectives {
  if (header === '') return { noindex: false, nofollow: false };
  const directives: string[] = [];
  for (const line of header.toLowerCase().split('\n')) {
    let appliesToAgent = true;
    for (const item of line.split(',')) {
      const [prefix = '', name = ''] = /^\s*([a-z*][\w.-]*)\s*:/.exec(item) ?? [];
      if (DIRECTIVE_WITH_VALUE.test(name)) continue;
      if (name) appliesToAgent = matchesAgent(name, agent);
      if (appliesToAgent) directives.push(item.slice(prefix.length));
    }
  }
  return parseDirectives(directives.join(','));
}

/** Returns true if the lowercase `name` of a `meta` element or a header prefix selects all crawlers or `agent`. */
export function matchesAgent(name: string, agent: string): boolean {
  return name === 'robots' || name === '*' || name === /^[\w.-]+/.exec(agent)?.[0].toLowerCase();
}

/** Parses a list of directives such as `noindex, follow`. */
export function parseDirectives(content: string): RobotsDirectives {
  // `max-image-preview: none` is not the directive `none`.
  const words = content
    .toLowerCase()
    .replace(/:\s*none/g, '')
    .split(/[\s,;]+/);
  const isNone = words.includes('none');
  return { noindex: isNone || words.includes('noindex'), nofollow: isNone || words.includes('nofollow') };
}
