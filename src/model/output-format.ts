/** The values of `--format`. The registry in exporters/exporters.ts has the commands and files of each. */
export const FORMATS = [
  'json',
  'jsonl',
  'xml',
  'links',
  'dot',
  'junit',
  'conn-checker',
  'sarif',
  'github',
  'markdown',
  'xlsx',
] as const;

export type Format = (typeof FORMATS)[number];
