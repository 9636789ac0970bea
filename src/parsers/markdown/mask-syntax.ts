// Rewrites the syntax that CommonMark lacks. Every replacement keeps its length and line breaks, so positions hold.

/** TOML, or YAML that begins with a key, so that text between two horizontal rules is kept. */
const FRONT_MATTER =
  /^(\+\+\+|---(?=[ \t]*\n(?:(?:#.*)?\n)* *["']?[\w$][^\n:[]*:\s))[ \t]*\n[\s\S]*?\n(?:\1|\.\.\.)[ \t]*(?=\n|$)/;
/** The label of a footnote, whose text would be read as the URL of a link definition. */
const FOOTNOTE_LABEL = /^ {0,3}\[\^([^\s\]]{1,200})\]:/gm;
/** An `import` or `export` statement of MDX, which ends at a blank line. */
const MODULE_STATEMENT = /(?<=^|\n\n)(?:import|export)[ {].*(?:\n(?![ \t]*(?:```|~~~)).+)*/g;
const EXPRESSION_COMMENT = /\{\/\*((?:(?!\*\/|\{\/\*)[\s\S])*)\*\/\}/g;

export interface MaskedMarkdown {
  text: string;
  footnoteLabels: string[];
}

/**
 * Replaces front matter, footnote labels and the JavaScript of MDX with text that has no links.
 *
 * @param source Its lines end in line feeds.
 */
export function maskSyntax(source: string, isMdx: boolean): MaskedMarkdown {
  const footnoteLabels: string[] = [];
  const text = source.replace(FRONT_MATTER, replaceWithSpaces).replace(FOOTNOTE_LABEL, (match, label: string) => {
    footnoteLabels.push(label);
    return `${'x'.repeat(match.length - 1)} `;
  });
  if (!isMdx) return { text, footnoteLabels };
  return {
    text: text.replace(MODULE_STATEMENT, replaceWithSpaces).replace(EXPRESSION_COMMENT, convertComment),
    footnoteLabels,
  };
}

/** Keeps an ignore comment or a heading id in its Markdown form, and removes any other comment. */
function convertComment(comment: string, content: string): string {
  const [, directive, headingId] = /^ +(?:(linkledger-[\w-]+)(?:[ :].*)?|(#\S+) *)$/.exec(content) ?? [];
  if (directive) return `<!--${directive}`.padEnd(comment.length - '-->'.length).concat('-->');
  return headingId ? `{${headingId}}`.padEnd(comment.length) : replaceWithSpaces(comment);
}

function replaceWithSpaces(text: string): string {
  return text.replace(/[^\n]/g, ' ');
}
