// npm runs this before it packs the project, which is also how it installs from a git URL.
import { existsSync } from 'node:fs';
import { arePackagesMissing, npm } from './packages.js';

const { env } = process;
const isFromGit = env._PACOTE_NO_PREPARE_ !== undefined;
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';

// npm would link the command to its temporary clone, delete the clone and report success.
if (isFromGit && isGlobal && env.npm_config_install_links !== 'true') {
  console.error('To install linkledger globally from a git URL, add --install-links to the npm command.');
  process.exit(1);
}

if (!existsSync('dist')) {
  // A global install leaves the clone without the compiler, and passes on settings that would prevent its installation.
  for (const setting of ['global', 'location', 'allow_scripts', 'dry_run']) delete env[`npm_config_${setting}`];
  if (arePackagesMissing()) npm('install --include=dev --no-save --ignore-scripts');
  npm('run --silent build');
}
