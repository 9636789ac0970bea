// Makes a checkout ready to run, so that `npm start` and `npm test` need no step before them.

import { spawnSync } from 'node:child_process';
import { arePackagesMissing, npm } from './packages.js';

if (arePackagesMissing()) {
  console.error('Installing packages. Where SQLite has to be compiled, this takes a few minutes.');
  npm('install --include=dev --no-save --no-audit --no-fund');
}
if (!canOpenDatabase()) {
  console.error('Building SQLite for this version of Node.');
  npm('rebuild better-sqlite3');
}
npm('run --silent build');

/** A binary that was built for another version of Node can crash the process that loads it. */
function canOpenDatabase() {
  return spawnSync(process.execPath, ['--eval', "require('better-sqlite3')(':memory:')"]).status === 0;
}
