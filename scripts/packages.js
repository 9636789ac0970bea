import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** Whether node_modules lacks a package of the lock file, or holds another version of it. */
export function arePackagesMissing() {
  const needed = Object.entries(readJson('package-lock.json').packages).filter(([, { optional }]) => !optional);
  return needed.some(
    ([directory, { version }]) => directory && readJson(`${directory}/package.json`)?.version !== version,
  );
}

/** Runs an npm command, and ends this process if it fails. */
export function npm(command) {
  // On Windows npm is a batch file, which only a shell can start.
  const { status } = spawnSync(`npm ${command}`, { shell: true, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

function readJson(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
}
