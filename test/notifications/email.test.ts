import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createTransport } from 'nodemailer';
import { expect, test } from 'vitest';
import { createEmailChannel, getSmtpOptions } from '../../src/notifications/email.js';
import { Notifier } from '../../src/notifications/notifier.js';
import { SecureContextCache } from '../../src/util/trust-store.js';
import { listen } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';
import { startProxy } from '../support/proxies.js';
import { startMailServer } from '../support/smtp-server.js';

const createSecureContext = (...caCertificates) =>
  new SecureContextCache(caCertificates.map(({ cert }) => cert)).getContext(undefined);

/** Logs in with the options for a remote server, but connects to the one on loopback. */
function logInAsRemote({ url, port }, secureContext) {
  const options = getSmtpOptions(new URL(url.replace('127.0.0.1', 'mail.example.test')), secureContext);
  return createTransport({ ...options, host: '127.0.0.1', port, servername: options.host }).verify();
}

function createChannel({ url }, to = ['team@example.test']) {
  return createEmailChannel({ smtpUrl: new URL(url), to, from: undefined, secureContext: createSecureContext() });
}

function writeRunWithProblems(bytes) {
  const outputDirectory = createTempDirectory();
  writeFileSync(join(outputDirectory, 'problems.csv'), 'x'.repeat(bytes));
  writeFileSync(join(outputDirectory, 'summary.json'), '{"run": 2}');
  const summary = { run: 2, rows: 1, verdicts: { ok: 0, skipped: 0 } };
  return { outputDirectory, notification: { subject: 'Subject', lines: ['Run 2.'], summary } };
}

test('a password is sent to a remote host only over TLS with a trusted certificate', async () => {
  const plain = await startMailServer({ disabledCommands: ['STARTTLS'], allowInsecureAuth: true });
  const secure = await startMailServer();
  await expect(logInAsRemote(plain, createSecureContext(plain.authority))).rejects.toThrow('STARTTLS');
  await expect(logInAsRemote(secure, createSecureContext())).rejects.toThrow('certificate');
  expect([...plain.logins, ...secure.logins]).toEqual([]);
  await logInAsRemote(secure, createSecureContext(secure.authority));
  expect(secure.logins).toEqual([{ username: 'watcher', secure: true }]);
});

test('a loopback relay needs no TLS', async () => {
  const server = await startMailServer({ disabledCommands: ['STARTTLS'], allowInsecureAuth: true });
  await createChannel({ url: server.url.replace('127.0.0.1', 'localhost') }).send({ subject: 'Subject', lines: [] });
  expect(server.mails).toMatchObject([{ secure: false, from: { text: 'team@example.test' } }]);
});

test('text from a site cannot inject a header or HTML', async () => {
  const server = await startMailServer();
  await createChannel(server).send({
    subject: 'a\r\nBcc: spy@example.test',
    lines: ['Run 1.', '  <script>x</script>'],
  });
  expect(server.mails[0].bcc).toBeUndefined();
  expect(server.mails[0].html).toContain('&lt;script&gt;');
});

test.each([
  ['the attachment limit', 5_000_001, {}],
  ["the server's limit", 20_000, { size: 10_000 }],
])('problems.csv over %s is mentioned, not attached', async (_, bytes, options) => {
  const server = await startMailServer(options);
  const { outputDirectory, notification } = writeRunWithProblems(bytes);
  await createChannel(server).send(notification, outputDirectory);
  expect(server.mails).toMatchObject([{ attachments: [], text: expect.stringContaining('too large to attach') }]);
});

test('a delayed email does not attach the problems.csv of a later run', async () => {
  const server = await startMailServer();
  const { outputDirectory, notification } = writeRunWithProblems(10);
  await createChannel(server).send({ ...notification, summary: { ...notification.summary, run: 1 } }, outputDirectory);
  expect(server.mails[0].attachments).toEqual([]);
});

test('a rejected recipient is reported, and the others receive the email', async () => {
  const server = await startMailServer();
  const channel = createChannel(server, ['a@example.test', 'nobody@example.test']);
  expect(await channel.send({ subject: 'Subject', lines: [] })).toContain('nobody@example.test');
  expect(server.mails).toHaveLength(1);
});

test('tokens in the attachment are masked, and its cells are kept', async () => {
  const server = await startMailServer();
  const { outputDirectory, notification } = writeRunWithProblems(0);
  const createCsv = (token) => `url;verdict;reason\r\n/a?token=${token};broken;"x; /b?key=${token}"\r\n`;
  writeFileSync(join(outputDirectory, 'problems.csv'), createCsv('SEC,RET'));
  await createChannel(server).send(notification, outputDirectory);
  expect(server.mails[0].attachments[0].content.toString()).toBe(createCsv('***'));
});

test.each(['http', 'socks5'] as const)('mail is sent through a proxy of type %s', async (kind) => {
  const { url, port, authority, mails } = await startMailServer();
  const proxy = await startProxy(kind, { ports: { [`mail.example.test:${port}`]: port } });
  const smtpUrl = new URL(url.replace('127.0.0.1', 'mail.example.test'));
  const getProxy = () => new URL(proxy.url);
  const channel = createEmailChannel({
    smtpUrl,
    to: ['a@example.test'],
    from: undefined,
    secureContext: createSecureContext(authority),
    getProxy,
  });
  await channel.send({ subject: 'Subject', lines: [] });
  expect(mails).toMatchObject([{ secure: true }]);
});

test('a 4xx greeting does not fail the check of the settings', async () => {
  const onConnect = (_, done) => done(Object.assign(new Error('Busy'), { responseCode: 421 }));
  await expect(createChannel(await startMailServer({ onConnect })).verify()).resolves.toBeUndefined();
});

test('a deferred recipient gets the mail from a later process, and no other recipient gets it twice', async () => {
  const acceptedRecipients = [];
  let isGreylisting = true;
  const server = await startMailServer({
    onRcptTo({ address }, _, done) {
      const responseCode = address === 'gone@example.test' ? 550 : isGreylisting && address === 'b@example.test' && 451;
      if (!responseCode) acceptedRecipients.push(address);
      done(responseCode ? Object.assign(new Error('Refused'), { responseCode }) : null);
    },
  });
  const outputDirectory = createTempDirectory();
  function openNotifier() {
    const channels = [createChannel(server, ['a@example.test', 'Bo <b@example.test>', 'gone@example.test'])];
    const notifier = new Notifier({
      channels,
      notify: 'always',
      retryDelaysMs: [0, 0],
      signal: new AbortController().signal,
      logNotice() {},
    });
    notifier.openOutbox(outputDirectory);
    return notifier;
  }
  const notifier = openNotifier();
  notifier.enqueueFailure(Date.now(), { subject: 'Subject', lines: [], error: 'Failed' });
  await notifier.deliverPending();
  expect(acceptedRecipients).toEqual(['a@example.test']);
  isGreylisting = false;
  await openNotifier().deliverPending();
  await openNotifier().deliverPending();
  expect(acceptedRecipients).toEqual(['a@example.test', 'b@example.test']);
  expect(server.mails).toHaveLength(2);
});

test.each([
  ['http', [], Buffer.from('HTTP/1.1 200 OK\r\n\r\n')],
  ['socks5', [Buffer.of(5, 0)], Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0)],
])("a greeting in the same packet as the %s proxy's reply is not lost", async (kind, earlierReplies, lastReply) => {
  const { url, port, mails } = await startMailServer();
  const proxy = await listen(
    createServer(async (client) => {
      for (const reply of earlierReplies) await once(client, 'data').then(() => client.write(reply));
      await once(client, 'data');
      const upstream = connect(port, '127.0.0.1').on('error', () => {});
      const [greeting] = await once(upstream, 'data');
      client.write(Buffer.concat([lastReply, greeting]));
      client
        .on('error', () => {})
        .pipe(upstream)
        .pipe(client);
    }),
  );
  const getProxy = () => new URL(`${kind}://127.0.0.1:${proxy.port}`);
  const channel = createEmailChannel({
    smtpUrl: new URL(url),
    to: ['a@example.test'],
    from: undefined,
    secureContext: createSecureContext(),
    getProxy,
  });
  await channel.send({ subject: 'Subject', lines: [] });
  expect(mails).toHaveLength(1);
});
