import { json } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { expect, test } from 'vitest';
import { Notifier } from '../../src/notifications/notifier.js';
import { createWebhookChannel } from '../../src/notifications/webhook.js';
import { startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

/** Starts a webhook that responds with each of `statuses` in turn, and then with 200. */
async function startNotifier(statuses) {
  const [receivedTexts, notices] = [[], []];
  const webhook = await startSite(async (request, response) => {
    const [body, status] = [await json(request), statuses.shift() ?? 200];
    if (status === 200) receivedTexts.push(body.text);
    response.writeHead(status, { location: '/elsewhere' }).end();
  });
  const channels = [createWebhookChannel(new URL(webhook.origin.replace('//', '//bot:key@')), createSecureContext())];
  const { signal } = new AbortController();
  const notifier = new Notifier({
    channels,
    notify: 'always',
    signal,
    retryDelaysMs: [0, 0],
    logNotice: (text) => notices.push(text),
  });
  notifier.openOutbox(createTempDirectory());
  const postFailure = (text, timestamp = Date.now()) =>
    notifier.enqueueFailure(timestamp, { subject: text, lines: [text], error: text });
  return { webhook, receivedTexts, notices, postFailure, deliver: () => notifier.deliverPending() };
}

test('a transient error is retried, with the credentials from the webhook URL', async () => {
  const { webhook, receivedTexts, postFailure, deliver } = await startNotifier([503]);
  postFailure('One');
  await deliver();
  await deliver();
  expect(receivedTexts).toEqual(['```\nOne\n```']);
  expect(webhook.requests[1].headers.authorization).toBe(`Basic ${btoa('bot:key')}`);
});

test('a rejected notification blocks no other, and is discarded after three days', async () => {
  const { receivedTexts, notices, postFailure, deliver } = await startNotifier([302]);
  postFailure('Old', Date.now() - 4 * 86_400_000);
  postFailure('New');
  await deliver();
  await deliver();
  expect(receivedTexts).toEqual(['```\nNew\n```']);
  expect(notices[0]).toBe('"Old" was not sent. The webhook responded with status 302. It is discarded.');
});

test('text from a site cannot close its code block or mention a channel', async () => {
  const { receivedTexts, postFailure, deliver } = await startNotifier([]);
  postFailure('``` <!channel>');
  await deliver();
  expect(receivedTexts).toEqual(["```\n''' ‹!channel>\n```"]);
});
