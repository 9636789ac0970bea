import { isCredentialHeader } from '../model/header-rules.js';
import { UsageError } from '../util/errors.js';
import { isInWorkingDirectory } from '../util/relative-path.js';
import { readConfig } from './config-file.js';
import { toFlagName } from './option.js';
import { OPTIONS, parseOptionValues, type Settings } from './settings.js';

/**
 * A discovered file may come from a pull request or a cloned repository. These options name no program, proxy,
 * destination or secret, and relax no protection. Any other, including one that is added later, needs `--config`.
 */
// biome-ignore format: grouped by subject
const SAFE_OPTIONS = new Set([
  'failOn', 'baseline', 'recheck', 'maxAge', 'restart', 'keep', 'encoding', 'urlColumn', 'sheet',
  'expectColumn', 'trackContent', 'suggest',
  'root', 'baseUrl', 'scope', 'depth', 'maxUrls', 'maxVariants', 'include', 'exclude', 'ignoreDirs', 'ignoreTypes',
  'pageTypes', 'excludeImages', 'excludeHashUrls', 'external', 'refetch', 'keepList', 'render',
  'timeout', 'perHost', 'concurrency', 'delay', 'method', 'accept', 'header', 'userAgent', 'obeyRobots', 'extract', 'hosts',
  'format', 'outDelimiter', 'bom', 'changefreq', 'priority',
]);
const PATH_OPTIONS = ['baseline', 'root', 'keepList'];

/**
 * Returns the options of a config file that was found in the working directory, not named by the user.
 *
 * @throws {UsageError} If it is invalid, or sets an option that such a file may not set.
 */
export async function readDiscoveredConfig(path: string): Promise<Record<string, unknown>> {
  const options = await readConfig(path);
  const violation = findViolation(options);
  if (violation === undefined) return options;
  throw new UsageError(
    `${path} was found without --config, so it may not set ${violation}. If you trust the file, add --config ${path}.`,
  );
}

function findViolation(options: Record<string, unknown>): string | undefined {
  const unsafeName = Object.keys(options).find((name) => !SAFE_OPTIONS.has(name));
  if (unsafeName) return `"${toFlagName(unsafeName)}"`;
  const pathName = PATH_OPTIONS.find((name) => name in options && !isInWorkingDirectory(String(options[name])));
  if (pathName) return `"${toFlagName(pathName)}" to a path outside the working directory`;
  const { header, hosts = [] } = parseOptionValues(OPTIONS, options) as Settings;
  const credential = [...header, ...hosts.flatMap((rule) => rule.header)].find(isCredentialHeader);
  return credential && `the header "${credential.name}", which looks like a secret`;
}
