// The entry point of a document thread. It receives one `DocumentTask` at a time and posts its `DocumentContent`.

import { parentPort } from 'node:worker_threads';
import { type DocumentTask, parseDocument } from './parse-document.js';

// After a parse error, pdf.js also rejects promises of its own that nothing awaits.
process.on('unhandledRejection', () => {});

parentPort?.on('message', async (task: DocumentTask) => parentPort?.postMessage(await parseDocument(task)));
