import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { AUDIT_RULES } from '../../../src/audit/rules/index.js';
import { ISSUES, SEVERITIES, SEVERITY_LABELS } from '../../../src/model/issue.js';

test('AUDIT_RULES has one rule for each code in ISSUES, in the same order', () => {
  expect(AUDIT_RULES.map(({ code }) => code)).toEqual(ISSUES);
});

test.each(SEVERITIES)('the table in docs/audit.md has the texts of each rule with severity %s', (severity) => {
  const lines = readFileSync(new URL('../../../docs/audit.md', import.meta.url), 'utf8').split(/\r?\n/);
  // A blank line, the table's header and its delimiter row follow the heading.
  const firstRowIndex = lines.indexOf(`## ${SEVERITY_LABELS[severity]}`) + 4;
  const tableRows = lines.slice(firstRowIndex, lines.indexOf('', firstRowIndex));

  const rules = AUDIT_RULES.filter((rule) => rule.severity === severity);
  expect(tableRows).toEqual(
    rules.map(({ code, description, why, fix }) => `| \`${code}\` | ${description} | ${why} | ${fix} |`),
  );
});
