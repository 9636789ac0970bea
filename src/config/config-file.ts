import { type Document, isMap, isScalar, isSeq, LineCounter, parseDocument, type YAMLMap } from 'yaml';
import { UsageError } from '../util/errors.js';
import { readText } from '../util/text-file.js';
import { FLAGS } from './cli-options.js';
import { parseOptionText } from './environment.js';
import { toFlagName } from './option.js';
import { findClosestName, findOptionName } from './option-names.js';

const MAX_CHARACTERS = 1_000_000;
const SYNTAX_HINT = 'Write one option per line, such as "per-host: 4".';

/**
 * Returns the options in a YAML or JSON file, keyed by library name.
 *
 * @throws {UsageError} If the file is invalid. The message never quotes a line, which may contain a secret.
 */
export async function readConfig(path: string): Promise<Record<string, unknown>> {
  const { document, getLineNumber } = parseYaml(await readText(path, '--config', MAX_CHARACTERS), path);
  const { contents } = document;
  if (contents === null) return {};
  if (!isMap(contents)) throw new UsageError(`--config ${path} is not a set of options. ${SYNTAX_HINT}`);

  const options: Record<string, unknown> = {};
  const seenNames = new Set<string>();
  for (const { key, value } of contents.items) {
    const sourceLocation = `line ${getLineNumber(key?.range[0] ?? 0)} of ${path}`;
    const keyText = isScalar(key) ? String(key.value) : '';
    const negatedName = findOptionName(keyText.replace(/^-*no/i, ''));
    const isNegated = !findOptionName(keyText) && FLAGS[negatedName ?? '']?.parser.valueType === 'flag';
    const name = isNegated ? negatedName : findOptionName(keyText);
    const option = FLAGS[name ?? ''];
    if (!name || !option) throw createUnknownKeyError(keyText, sourceLocation);
    if (name === 'config') throw new UsageError(`One --config file cannot name another (${sourceLocation}).`);
    if (seenNames.has(name))
      throw new UsageError(`"${keyText}" is repeated on ${sourceLocation}. Set it once, or use a list.`);
    seenNames.add(name);

    if (name === 'hosts' && isMap(value)) {
      options[name] = parseOptionText(
        option,
        convertMap(value, document, sourceLocation),
        `"${keyText}" on ${sourceLocation}`,
      );
      continue;
    }
    const text = isSeq(value) ? value.items.map(getScalarText) : getScalarText(value);
    if (text === '') continue;
    if ([text].flat().includes(undefined)) {
      throw new UsageError(
        `"${keyText}" on ${sourceLocation} needs ${option.parser.expects}. Put quotes around text with ": " in it.`,
      );
    }
    const input = parseOptionText(option, text, `"${keyText}" on ${sourceLocation}`);
    options[name] = isNegated ? !input : input;
  }
  return options;
}

function parseYaml(text: string, path: string) {
  const lineCounter = new LineCounter();
  const getLineNumber = (offset: number) => lineCounter.linePos(offset).line;
  // Every value stays a string, as on the command line: YAML's type inference would make the directory 007 a number.
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter };
  const document = parseDocument(normalizeText(text), options);
  const [error] = [...document.errors, ...document.warnings];
  if (!error) return { document, getLineNumber };
  const cause = error.code.replaceAll('_', ' ').toLowerCase();
  throw new UsageError(
    `Line ${getLineNumber(error.pos[0])} of ${path} is not valid YAML or JSON (${cause}). ${SYNTAX_HINT} ` +
      "Put 'single quotes' around a value with punctuation in it.",
  );
}

/** Converts a nested map to an object. YAML reads an unquoted `*.suffix` as an alias, which then has no anchor. */
function convertMap(map: YAMLMap, document: Document, sourceLocation: string): unknown {
  try {
    return map.toJS(document);
  } catch {
    throw new UsageError(`The map on ${sourceLocation} is not valid. Put quotes around a key such as "*.example.com".`);
  }
}

/** Normalizes CR line endings and the no-break spaces of text copied from a web page, and removes `//` comments. */
function normalizeText(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replaceAll('\u00a0', ' ')
    .replace(/^[ \t]*\/\/ .*/gm, '');
}

/** Returns an empty string for a null node, and undefined for a node that is not a scalar. */
function getScalarText(node: unknown): string | undefined {
  if (!isScalar(node)) return node === null ? '' : undefined;
  return node.type === 'PLAIN' && /^(null|~)$/.test(String(node.value)) ? '' : String(node.value).trim();
}

function createUnknownKeyError(keyText: string, sourceLocation: string): UsageError {
  if (!/^[\w -]{1,40}$/.test(keyText))
    return new UsageError(`There is no option name on ${sourceLocation}. ${SYNTAX_HINT}`);
  const closestName = findClosestName(keyText, Object.keys(FLAGS));
  const hint = closestName ? `Did you mean "${toFlagName(closestName)}"?` : 'The keys are the flags that --help lists.';
  return new UsageError(`"${keyText}" on ${sourceLocation} is not an option. ${hint}`);
}
