import { text } from 'node:stream/consumers';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { createCertificate } from './certificates.js';
import { listen } from './http-server.js';

export const MAIL_PASSWORD = 'p@ss/w#rd';

/** Starts a mail server on loopback that requires STARTTLS and a login. While `state.refusal` is a code, it rejects mail. */
export async function startMailServer(options = {}) {
  const authority = await createCertificate();
  const { key, cert } = await createCertificate({ names: ['mail.example.test'], issuer: authority });
  const mails = [];
  const logins = [];
  const state = { refusal: 0 };
  const refuse = (responseCode, message) => Object.assign(new Error(message), { responseCode });
  const server = new SMTPServer({
    key,
    cert,
    disableReverseLookup: true,
    onAuth({ username, password }, { secure }, done) {
      logins.push({ username, secure });
      done(password === MAIL_PASSWORD ? null : refuse(535, `No login with ${password}`), { user: username });
    },
    onRcptTo: ({ address }, _, done) => done(address.startsWith('nobody@') ? refuse(550, 'No such user') : null),
    async onData(stream, { secure }, done) {
      const source = await text(stream);
      if (state.refusal) return done(refuse(state.refusal, 'Not today'));
      if (stream.sizeExceeded) return done(refuse(552, 'Too large'));
      mails.push({ ...(await simpleParser(source)), secure });
      done();
    },
    ...options,
  });
  server.on('error', () => {});
  const { port, close } = await listen(server.server);
  const url = `smtp://watcher:${encodeURIComponent(MAIL_PASSWORD)}@127.0.0.1:${port}`;
  return { url, port, close, authority, mails, logins, state };
}
