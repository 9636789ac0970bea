import { getAuditRule } from '../../audit/rules/index.js';
import type { Severity } from '../../model/issue.js';
import { isProblemVerdict, type Problem, type ProblemVerdict } from '../../model/problem.js';
import type { Run } from '../../model/run.js';
import { readGaps } from '../../storage/sites.js';
import { VERSION } from '../../util/package.js';
import { maskSecrets } from '../../util/redaction.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { readProblems } from '../problems/read-problems.js';

const FILE_NAME = 'results.sarif';
const SCHEMA_URL = 'https://json.schemastore.org/sarif-2.1.0.json';
const LEVEL_BY_SEVERITY: Record<Severity, string> = { error: 'error', warning: 'warning', notice: 'note' };

/** The explanations of the problems that no audit rule reports. */
const EXPLANATIONS: Record<ProblemVerdict | 'orphans', { why: string; fix: string }> = {
  broken: { why: 'A reader who follows the link gets an error.', fix: 'Correct the link, or remove it.' },
  invalid: { why: 'The text is not a valid URL.', fix: 'Correct the URL.' },
  suspect: {
    why: 'The URL responds, but not with real content.',
    fix: 'Open it, and replace it if the content is gone.',
  },
  unverified: {
    why: 'The URL could not be verified, and may work.',
    fix: 'Open it in a browser, or check it again later.',
  },
  orphans: { why: 'No page uses the file.', fix: 'Link to it, or remove it.' },
};

/** Generates results.sarif in SARIF 2.1.0. `tool` follows `results`, because only the rules that occur are listed. */
export function* exportSarif(context: ExportContext): Generator<OutputChunk> {
  const { db, run, summary } = context;
  const rules = new Map<string, object>();
  yield [FILE_NAME, `{"$schema":"${SCHEMA_URL}","version":"2.1.0","runs":[{"results":[`];
  let separator = '\n';
  for (const problem of readProblems(context)) {
    if (!rules.has(problem.rule)) rules.set(problem.rule, createRule(problem));
    yield [FILE_NAME, separator + JSON.stringify(createResult(problem, run))];
    separator = ',\n';
  }
  const notifications = readGaps(db, run.id).map(({ url, detail }) => ({
    level: 'warning',
    message: { text: escapeMessage(maskSecrets(`${url}: ${detail}`)) },
  }));
  const trailingProperties = {
    tool: { driver: { name: 'linkledger', version: VERSION, rules: [...rules.values()] } },
    invocations: [{ executionSuccessful: summary.state === 'finished', toolExecutionNotifications: notifications }],
    columnKind: 'utf16CodeUnits',
  };
  yield [FILE_NAME, `\n],${JSON.stringify(trailingProperties).slice(1)}]}\n`];
}

function createRule({ condition, rule, severity }: Problem): object {
  const { why, fix } =
    isProblemVerdict(condition) || condition === 'orphans' ? EXPLANATIONS[condition] : getAuditRule(condition);
  return {
    id: rule,
    shortDescription: { text: condition === rule ? rule : `${condition}: ${rule}` },
    fullDescription: { text: why },
    help: { text: fix },
    defaultConfiguration: { level: LEVEL_BY_SEVERITY[severity] },
  };
}

function createResult(problem: Problem, run: Run): object {
  const { rule, severity, message, position, isKnown } = problem;
  const region = position && { startLine: position.line, startColumn: position.column };
  return {
    ruleId: rule,
    level: LEVEL_BY_SEVERITY[severity],
    message: { text: escapeMessage(message) },
    locations: [{ physicalLocation: { artifactLocation: { uri: getArtifactUri(problem, run) }, region } }],
    ...(run.settings.baseline !== undefined && {
      baselineState: isKnown ? 'unchanged' : 'new',
      suppressions: isKnown ? [{ kind: 'external', justification: 'It is in the baseline.' }] : [],
    }),
  };
}

/** Returns a valid URI reference for the problem's file, or else its page, its orphan, or the run's list or site. */
function getArtifactUri({ condition, page, path, subject }: Problem, run: Run): string {
  const location = path ?? (page || (condition === 'orphans' ? subject : run.target));
  if (path !== undefined || !/^https?:\/\/\S+$/.test(location)) {
    return location.toWellFormed().split('/').map(encodeURIComponent).join('/');
  }
  const pathIndex = `${location}/`.indexOf('/', 'https://'.length);
  const escapedPath = location
    .slice(pathIndex)
    .replace(/[^\w!#$%&'()*+,./:;=?@~-]+|%(?![\da-f]{2})/gi, encodeURIComponent);
  return location.slice(0, pathIndex) + escapedPath;
}

/** In a SARIF message, brackets would form a link. */
function escapeMessage(text: string): string {
  return text.replace(/[[\]]/g, '\\$&');
}
