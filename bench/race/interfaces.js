// Runs one job through the command line, the library or the HTTP API, and fails unless the job finishes.
// usage: node interfaces.js library|api JOB, where JOB is the JSON of { command, input, options }

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const PROGRAM = fileURLToPath(new URL('../../bin/linkledger.js', import.meta.url));
const THIS_FILE = fileURLToPath(import.meta.url);

/** Returns the arguments of Node that run `job`, by interface. The API reads no file from the server's disk. */
export function listInterfaceCommands(job) {
  const flags = Object.entries(job.options).flatMap(([name, value]) => (value ? [`--${name}`, value] : `--no-${name}`));
  const isRemote = job.command === 'check' || (job.command === 'crawl' && URL.canParse(job.input));
  return {
    'command line': [PROGRAM, job.command, job.input, ...flags],
    library: [THIS_FILE, 'library', JSON.stringify(job)],
    ...(isRemote && { API: [THIS_FILE, 'api', JSON.stringify(job)] }),
  };
}

async function callLibrary({ command, input, options }) {
  const library = await import('../../dist/index.js');
  const run = library[command === 'orphans' ? 'findOrphans' : command](input, options);
  for await (const _ of run);
  await run.finish();
}

async function callApi({ command, input, options: { out, ...options } }) {
  const server = spawn(process.execPath, [PROGRAM, 'serve', '--port', '0', '--out', out]);
  try {
    const [origin] = /http:\S+(?=\/)/.exec((await once(server.stderr, 'data'))[0]);
    const [type, body] =
      command === 'check'
        ? ['text/csv', readFileSync(input)]
        : ['application/json', JSON.stringify({ command, sites: [input], options })];
    const response = await fetch(`${origin}/api/jobs`, { method: 'POST', headers: { 'content-type': type }, body });
    const jobUrl = `${origin}/api/jobs/${encodeURIComponent((await response.json()).id)}`;
    await (await fetch(`${jobUrl}/events`)).text();
    const { state, message } = await (await fetch(jobUrl)).json();
    if (state !== 'finished') throw new Error(`The job is ${state}: ${message}`);
  } finally {
    server.kill();
    await once(server, 'exit');
  }
}

if (process.argv[1] === THIS_FILE) {
  await { library: callLibrary, api: callApi }[process.argv[2]](JSON.parse(process.argv[3]));
}
