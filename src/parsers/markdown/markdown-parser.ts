import MarkdownIt, { type Env, type MarkdownIt as Parser, type Token } from 'markdown-it';
import { bareUrlMatcher } from '../bare-urls.js';

/** markdown-it gives inline tokens no position, so each records the parser's offset when it was created. */
export type InlineToken = Token & { offset?: number };

/** The default of 20 drops the links of a list that is nested ten deep. */
const MAX_NESTING = 100;

const parsers = new Map<boolean, Parser>();

/** Returns the parser for GitHub Flavored Markdown or for MDX. */
export function getMarkdownParser(isMdx: boolean): Parser {
  const parser = parsers.get(isMdx) ?? createParser(isMdx);
  parsers.set(isMdx, parser);
  return parser;
}

/** Parses the content of one `inline` block token. */
export function parseInline(parser: Parser, content: string, environment: Env): InlineToken[] {
  const tokens: InlineToken[] = [];
  parser.inline.parse(content, parser, environment, tokens);
  return tokens;
}

/** Returns the offset in the inline content at which the link, image or tag of `token` begins. */
export function getTokenOffset(token: InlineToken): number {
  const { offset = 0, type, markup } = token;
  // The parser is then at the colon of a bare URL, or past the bracket of a link.
  if (markup === 'linkify') return offset - String(token.attrGet('href')).indexOf(':');
  return type === 'link_open' && markup !== 'autolink' ? offset - 1 : offset;
}

function createParser(isMdx: boolean): Parser {
  const parser = new MarkdownIt({ html: true, linkify: true, maxNesting: MAX_NESTING });
  // MDX has no indented code, and parses the Markdown inside its elements.
  if (isMdx) parser.disable(['code', 'html_block']);
  parser.linkify = bareUrlMatcher;
  // Nothing is rendered, so every URL is kept as written.
  parser.validateLink = () => true;
  parser.normalizeLink = parser.normalizeLinkText = (url) => url;
  parser.inline.State = class extends parser.inline.State {
    override push(...args: Parameters<InstanceType<Parser['inline']['State']>['push']>): Token {
      const token: InlineToken = super.push(...args);
      token.offset = this.pos;
      return token;
    }
  };
  return parser;
}
