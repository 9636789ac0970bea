import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import { expect, test } from 'vitest';
import { createFailureNotification } from '../../src/notifications/notification.js';
import { createWebhookChannel } from '../../src/notifications/webhook.js';
import { formatWebhookBody } from '../../src/notifications/webhook-payloads.js';
import { createTrustedContext } from '../../src/util/trust-store.js';
import { createCertificate } from '../support/certificates.js';
import { listen, startSite } from '../support/http-server.js';
import { startProxy } from '../support/proxies.js';

const SUMMARY = { elapsedMs: 1, verdicts: { ok: 1 }, reasons: [] };
const SUMMARY_JSON = { elapsed_ms: 1, verdicts: { ok: 1 }, reasons: [] };
const NOTIFICATION = { subject: 'Subject', lines: ['Run 1.', '  /a?b&c'], summary: SUMMARY };
const TEXT = '```\nRun 1.\n  /a?b&c\n```';

const getPayload = (url, notification = NOTIFICATION) => JSON.parse(formatWebhookBody(new URL(url), notification));

test.each([
  ['https://hooks.slack.com/services/T0/B0/x', { text: TEXT.replace('&', '&amp;') }],
  ['https://chat.googleapis.com/v1/spaces/A/messages?key=k', { text: TEXT }],
  ['https://discord.com/api/webhooks/1/x', { content: TEXT, allowed_mentions: { parse: [] } }],
  ['https://discord.com/api/webhooks/1/x/slack', { text: TEXT }],
  ['https://chat.example.test/hooks/x', { text: TEXT, error: null, summary: SUMMARY_JSON }],
])('the payload for %s has exactly the fields that the service accepts', (url, expected) => {
  expect(getPayload(url)).toEqual(expected);
});

test.each([
  ['https://acme.webhook.office.com/webhookb2/x', undefined],
  ['https://prod-1.westus.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=x', SUMMARY_JSON],
])('the payload for %s is an Adaptive Card', (url, expectedSummary) => {
  const { type, attachments, summary } = getPayload(url);
  expect([type, summary]).toEqual(['message', expectedSummary]);
  expect(attachments).toMatchObject([
    { contentType: 'application/vnd.microsoft.card.adaptive', content: { type: 'AdaptiveCard' } },
  ]);
  const texts = attachments[0].content.body.map(({ text, inlines }) => text ?? inlines[0].text);
  expect(texts).toEqual(['Subject', ...NOTIFICATION.lines]);
});

test('a Discord message is truncated to 2,000 characters, between code points', () => {
  const { content } = getPayload('https://discord.com/api/webhooks/1/x', { lines: [`a${'😀'.repeat(3000)}`] });
  expect(content.length).toBeLessThanOrEqual(2000);
  expect(content).toMatch(/😀…\n```$/u);
});

test('the notification of a failed run masks tokens', () => {
  const url = 'https://a.test/?token=SECRET';
  expect(JSON.stringify(createFailureNotification('crawl', url, 1, `${url} is down.`))).not.toContain('SECRET');
});

test.each(['http', 'socks5'] as const)('an HTTPS webhook is posted through a proxy of type %s', async (kind) => {
  const authority = await createCertificate();
  const { key, cert } = await createCertificate({ names: ['chat.example.test'], issuer: authority });
  const bodies = [];
  const { port } = await listen(
    createServer({ key, cert }, async (request, response) => {
      bodies.push(await json(request));
      response.end();
    }),
  );
  const proxy = await startProxy(kind, { login: 'ann:secret', ports: { 'chat.example.test:443': port } });
  const post = (caCertificates) =>
    createWebhookChannel(
      new URL('https://chat.example.test/hook'),
      createTrustedContext(caCertificates),
      new URL(proxy.url),
    ).send(NOTIFICATION, undefined);
  await expect(post([])).rejects.toThrow('UNABLE_TO_VERIFY_LEAF_SIGNATURE');
  await post([authority.cert]);
  expect(bodies).toMatchObject([{ text: TEXT }]);
});

test('an HTTP webhook is forwarded by an HTTP proxy', async () => {
  const webhook = await startSite({ '/hook': 'Accepted' });
  const ports = { 'chat.example.test:80': Number(new URL(webhook.origin).port) };
  const proxy = await startProxy('http', { login: 'ann:secret', ports });
  const channel = createWebhookChannel(
    new URL('http://chat.example.test/hook'),
    createSecureContext(),
    new URL(proxy.url),
  );
  await channel.send(NOTIFICATION, undefined);
  expect(webhook.requests).toMatchObject([{ path: '/hook', headers: { host: 'chat.example.test' } }]);
});
