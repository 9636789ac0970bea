// From the build, because the server starts worker threads.

import { mkdtempSync, rmSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, vi } from 'vitest';
import { startServer } from '../../dist/server/server.js';
import { reply, startSite } from '../support/http-server.js';
import { createTempDirectory, startProgram } from '../support/program.js';

export const TOKEN = 'a-token-for-tests';

/** Retries `assertion` until it passes. */
export const waitUntil = (assertion) => vi.waitFor(assertion, { timeout: 50_000, interval: 20 });

/**
 * Starts a server in this process and returns a client for it. The test fails if the server logs an error.
 * @param networkOverrides Replaces the DNS resolver and the connector.
 */
export async function startApi(options = {}, networkOverrides = {}) {
  const { close, ...api } = await startClosableApi(
    { ...options, out: options.out ?? createTempDirectory() },
    networkOverrides,
  );
  onTestFinished(close);
  return api;
}

/** As `startApi`, for all the tests of a file. Call `close` after the last one. */
export async function startSharedApi() {
  const out = mkdtempSync(join(tmpdir(), 'linkledger-test-'));
  const api = await startClosableApi({ out }, {});
  return { ...api, close: () => api.close().finally(() => rmSync(out, { recursive: true })) };
}

async function startClosableApi(options, networkOverrides) {
  const loggedErrors = [];
  const logError = (message) => loggedErrors.push(message);
  const server = await startServer({ port: 0, ...options }, logError, networkOverrides);
  async function close() {
    await server.close();
    expect(loggedErrors).toEqual([]);
  }
  return { ...createClient(server.url, options.token), outputRoot: options.out, close };
}

/** Starts `linkledger serve` as a child process and returns a client for it. */
export async function startServeCommand(args, spawnOptions = {}) {
  const program = startProgram(['serve', '--port', '0', ...args], spawnOptions);
  await waitUntil(() => expect(program.output.stderr).toMatch(/Listening on \S+\n/));
  return {
    ...createClient(/Listening on (\S+)/.exec(program.output.stderr)[1]),
    child: program.child,
    output: program.output,
    exited: program.ended,
  };
}

/** Starts a site that blocks responses for paths under /blocked until `unblock()` is called. */
export async function startBlockingSite() {
  let unblock = () => {};
  const unblocked = new Promise((resolve) => {
    unblock = resolve;
  });
  const site = await startSite(async (request, response) => {
    if (request.url.startsWith('/blocked')) await unblocked;
    reply(request.url === '/robots.txt' ? 404 : 200, `<title>${request.url}</title>`)(request, response);
  });
  return { ...site, unblock };
}

function createClient(url, token) {
  /** Uses node:http, because `fetch` drops forbidden headers such as Host. An object `body` is sent as JSON. */
  function sendRequest(method, path, body, extraHeaders = {}, signal = undefined) {
    const isJson = typeof body === 'object' && !Buffer.isBuffer(body);
    const defaultHeaders = { authorization: token && `Bearer ${token}`, 'content-type': isJson && 'application/json' };
    const headers = Object.fromEntries(
      Object.entries({ ...defaultHeaders, ...extraHeaders }).filter(([, value]) => value),
    );
    return new Promise((resolve, reject) => {
      const options = { method, path, host: '127.0.0.1', port: new URL(url).port, headers, agent: false, signal };
      httpRequest(options, async (response) => {
        const content = await text(response);
        const json =
          content && /^application\/json/.test(response.headers['content-type'] ?? '') && JSON.parse(content);
        resolve({ status: response.statusCode, headers: response.headers, text: content, json });
      })
        .on('error', reject)
        .end(isJson ? JSON.stringify(body) : body);
    });
  }
  const get = (path, headers) => sendRequest('GET', path, undefined, headers);
  const post = (path, body, headers, signal) => sendRequest('POST', path, body, headers, signal);
  const uploadCsv = (csv, query = '') => post(`/api/jobs${query}`, csv, { 'content-type': 'text/csv' });

  /** Returns all server-sent events of `jobId` once their stream has ended. */
  async function readEvents(jobId) {
    const response = await get(`/api/jobs/${encodeURIComponent(jobId)}/events`);
    const matches = response.text.matchAll(/event: (\w+)\ndata: (.*)\n/g);
    return [...matches].map(([, event, data]) => ({ event, data: JSON.parse(data) }));
  }

  /** Waits until the job in `response` finishes or fails, and returns its final state. */
  async function waitForJob(response) {
    const { json } = await response;
    expect(json).toHaveProperty('id');
    return (await readEvents(json.id)).at(-1).data;
  }
  return { url, sendRequest, get, post, uploadCsv, readEvents, waitForJob };
}
