// A worker that reaches Redis and nothing else. Its arguments: the queue, and an error code or a replacement port.

import { connect, Socket } from 'node:net';
import { runWorker } from '../../../dist/cluster/worker/worker.js';
import { createCodedError } from '../../../dist/util/errors.js';

const [queue, failureMode] = process.argv.slice(-2);

await runWorker({
  queue,
  concurrency: 400,
  allowPrivate: false,
  signal: new AbortController().signal,
  notice: console.error,
  connector() {
    if (Number(failureMode)) return connect(Number(failureMode), '127.0.0.1');
    return failureMode === 'silence' ? new Socket() : new Socket().destroy(createCodedError(failureMode));
  },
});
