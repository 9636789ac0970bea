// The entry point of a worker thread. It receives batches of `WorkerCommand` and posts batches of `WorkerReply`.

import { parentPort, workerData } from 'node:worker_threads';
import type { DownloadRequest, HttpResult } from '../../model/http.js';
import type { DownloaderSettings, PageParseResult, ParseTask } from '../downloader.js';
import { HttpDownloader } from '../http-downloader.js';
import { createMessageBatcher } from './message-batching.js';

export type WorkerTask = DownloadRequest | ParseTask;
export type TaskResult = HttpResult | PageParseResult;
/** A task, or a host whose idle connections are to be closed. */
export type WorkerCommand = [id: number, task: WorkerTask] | string;
export type WorkerReply = [id: number, result: TaskResult];

const downloader = new HttpDownloader(workerData as DownloaderSettings);
const postReply = createMessageBatcher<WorkerReply>((replies) => parentPort?.postMessage(replies));
let inFlightCount = 0;

parentPort?.on('message', (commands: WorkerCommand[]) => {
  for (const command of commands) {
    if (typeof command === 'string') downloader.closeIdleConnections(command);
    else runTask(...command);
  }
});
// An empty batch signals that the thread is ready.
parentPort?.postMessage([]);

function runTask(id: number, task: WorkerTask): void {
  inFlightCount++;
  const pendingResult: Promise<TaskResult> = 'method' in task ? downloader.download(task) : downloader.parsePage(task);
  void pendingResult.then((result) => postReply([id, result], inFlightCount--));
}
