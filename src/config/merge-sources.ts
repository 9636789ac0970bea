import { existsSync } from 'node:fs';
import { FLAGS } from './cli-options.js';
import { readEnvironmentOptions } from './environment.js';
import type { CommandName } from './option.js';

type RawOptions = Record<string, unknown>;

/** Without `--config`, the first of these in the working directory is read. */
const CONFIG_FILE_NAMES = ['linkledger.yaml', 'linkledger.yml'];

/**
 * Merges the options of `command` from every source. In descending precedence: `flags`, `environment`, the `--secrets`
 * file, the `--config` file. Variables in `--secrets` that are not options are added to `environment`, where the code
 * that uses them reads them.
 */
export async function mergeOptionSources(
  command: CommandName,
  flags: RawOptions,
  environment: NodeJS.ProcessEnv,
): Promise<RawOptions> {
  const directOptions = { ...readEnvironmentOptions(command, environment), ...flags };
  const configOptions = await loadConfigFile(directOptions.config);
  const secretOptions = await loadSecretsFile(directOptions.secrets ?? configOptions.secrets, environment);
  // One file may serve several commands, so the options of other commands are ignored.
  const applicableEntries = Object.entries({ ...configOptions, ...secretOptions, ...directOptions }).filter(
    ([name]) => name !== 'config' && name !== 'secrets' && FLAGS[name]?.commands.includes(command),
  );
  return Object.fromEntries(applicableEntries);
}

async function loadConfigFile(path: unknown): Promise<RawOptions> {
  if (path === undefined) {
    const foundPath = CONFIG_FILE_NAMES.find((name) => existsSync(name));
    return foundPath ? (await import('./discovered-config.js')).readDiscoveredConfig(foundPath) : {};
  }
  const { readConfig } = await import('./config-file.js');
  return readConfig(String(path));
}

async function loadSecretsFile(path: unknown, environment: NodeJS.ProcessEnv): Promise<RawOptions> {
  if (path === undefined) return {};
  const { readSecrets } = await import('./secrets-file.js');
  const { options, variables } = await readSecrets(String(path));
  for (const [name, value] of variables) {
    // Proxy variables are read in upper and lower case, and the environment takes precedence in either.
    if (!environment[name.toUpperCase()] && !environment[name.toLowerCase()]) environment[name] = value;
  }
  return options;
}
