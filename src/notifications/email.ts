import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { SecureContext } from 'node:tls';
import { createTransport, type NodemailerError, type SMTPTransportOptions } from 'nodemailer';
import { getErrorCode, getErrorMessage } from '../util/errors.js';
import { isLoopback } from '../util/ip-address.js';
import { connectThroughProxy } from '../util/proxy-tunnel.js';
import { maskSecrets } from '../util/redaction.js';
import { getBareHostname, getUrlCredentials } from '../util/url.js';
import { escapeXml } from '../util/xml.js';
import { type Channel, DeferredRecipientsError, DeliveryError, type Notification } from './notification.js';

export interface EmailChannelOptions {
  smtpUrl: URL;
  to: string[];
  from: string | undefined;
  secureContext: SecureContext;
  /** Returns the proxy for the server's URL, which has an explicit port; undefined for a direct connection. */
  getProxy?(smtpUrl: URL): URL | undefined;
}

/** Base64 adds a third to the size, and many servers reject messages over 10 MB. */
const MAX_ATTACHMENT_BYTES = 5_000_000;
const TIMEOUT_MS = 30_000;
const SMTP_MESSAGE_TOO_LARGE = 552;

/** Creates a channel that sends each notification by SMTP, with problems.csv attached. */
export function createEmailChannel({ smtpUrl, to, from, secureContext, getProxy }: EmailChannelOptions): Channel {
  const options = getSmtpOptions(smtpUrl, secureContext);
  const target = new URL(`${smtpUrl.protocol}//${smtpUrl.hostname}:${options.port}`);
  const proxy = getProxy?.(target);
  if (proxy) {
    options.getSocket = (_, callback) => {
      connectThroughProxy(proxy, target, secureContext, TIMEOUT_MS).then(
        (connection) => callback(null, { connection }),
        callback,
      );
    };
  }
  const user = getUrlCredentials(smtpUrl)?.user;
  const sender = from ?? (user?.includes('@') ? user : to[0]);
  const transport = createTransport(options, { to, from: sender, headers: { 'Auto-Submitted': 'auto-generated' } });
  const rejectWithDeliveryError = (error: unknown) => Promise.reject(toDeliveryError(error, smtpUrl));
  const sendMail = ({ subject, lines, pendingRecipients }: Notification, notes: string[], problemsCsv?: Buffer) =>
    transport.sendMail({
      subject,
      text: `${[...lines, ...notes].join('\n')}\n`,
      html: formatHtml([...lines, ...notes]),
      attachments: problemsCsv ? [{ filename: 'problems.csv', content: problemsCsv }] : [],
      ...(pendingRecipients && { envelope: { from: sender, to: pendingRecipients } }),
    });

  return {
    name: 'mail',
    async verify() {
      // A 4xx reply comes from a mail server, so the settings are valid. The delivery is retried.
      await transport.verify().catch((error) => (isTransientReply(error) ? undefined : rejectWithDeliveryError(error)));
    },
    async send(notification, outputDirectory) {
      const problemsCsv = outputDirectory === undefined ? undefined : readProblemsCsv(notification, outputDirectory);
      const sendWithoutAttachment = () =>
        sendMail(notification, [`problems.csv is too large to attach. It is in ${outputDirectory}.`]);
      const delivery = problemsCsv === 'too_large' ? sendWithoutAttachment() : sendMail(notification, [], problemsCsv);
      const { rejectedErrors = [] }: { rejectedErrors?: NodemailerError[] | undefined } = await delivery
        .catch((error) =>
          problemsCsv && error.responseCode === SMTP_MESSAGE_TOO_LARGE
            ? sendWithoutAttachment()
            : Promise.reject(error),
        )
        // If every recipient was rejected, the error has the reply for each.
        .catch((error) => (error.rejectedErrors?.some(isTransientReply) ? error : rejectWithDeliveryError(error)));
      return reportRejections(rejectedErrors);
    },
  };
}

function isTransientReply({ responseCode = 0 }: NodemailerError): boolean {
  return responseCode >= 400 && responseCode < 500;
}

/** Returns a warning about recipients with a 5xx reply. Throws DeferredRecipientsError if any got a 4xx reply. */
function reportRejections(errors: readonly NodemailerError[]): string | undefined {
  const getRecipient = ({ recipient = '' }: NodemailerError) => recipient;
  const deferred = errors.filter(isTransientReply);
  const rejected = errors.filter((error) => !isTransientReply(error)).map(getRecipient);
  const warning = rejected.length > 0 ? `The mail server refused these recipients: ${rejected.join(', ')}.` : undefined;
  if (deferred.length === 0) return warning;
  const message = `The mail server deferred the delivery (${deferred[0]?.responseCode}). ${warning ?? ''}`;
  throw new DeferredRecipientsError(message.trim(), deferred.map(getRecipient));
}

/** Returns the nodemailer options for `smtpUrl`. Credentials require TLS, except on loopback. */
export function getSmtpOptions(smtpUrl: URL, secureContext: SecureContext): SMTPTransportOptions {
  const host = getBareHostname(smtpUrl).toLowerCase();
  const credentials = getUrlCredentials(smtpUrl);
  const isLocal = isLoopback(host);
  const secure = smtpUrl.protocol === 'smtps:' || smtpUrl.port === '465';
  return {
    // nodemailer would send a DNS query even for `localhost`.
    host: host === 'localhost' ? '127.0.0.1' : host,
    port: Number(smtpUrl.port) || (secure ? 465 : credentials ? 587 : 25),
    secure,
    requireTLS: credentials !== undefined && !isLocal,
    ...(credentials && { auth: { user: credentials.user, pass: credentials.password } }),
    // A loopback relay rarely has a CA-signed certificate, and its traffic cannot be intercepted.
    tls: { secureContext, rejectUnauthorized: !isLocal },
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: 4 * TIMEOUT_MS,
  };
}

/** Returns problems.csv with secrets masked; undefined if the run has no problems or a later run replaced the file. */
function readProblemsCsv({ summary }: Notification, outputDirectory: string): Buffer | 'too_large' | undefined {
  if (!summary || (summary.links ?? summary.rows) === summary.verdicts.ok + summary.verdicts.skipped) return undefined;
  const path = join(outputDirectory, 'problems.csv');
  try {
    if (JSON.parse(readFileSync(join(outputDirectory, 'summary.json'), 'utf8')).run !== summary.run) return undefined;
    return statSync(path).size > MAX_ATTACHMENT_BYTES ? 'too_large' : Buffer.from(maskCsv(readFileSync(path, 'utf8')));
  } catch {
    // The outputs were moved away, and the summary is still worth sending.
    return undefined;
  }
}

/** Masks each cell separately, so that a masked value does not extend over the delimiter after it. */
function maskCsv(csv: string): string {
  const delimiter = /verdict"?([,;|\t])"?reason/.exec(csv)?.[1] ?? ',';
  return csv.replace(new RegExp(`"[^"]*"|[^"\\r\\n${delimiter}]+`, 'g'), maskSecrets);
}

/** Formats lines as HTML. The first is the heading, and an indented line is an item under the line before it. */
function formatHtml([heading = '', ...bodyLines]: string[]): string {
  const blocks = bodyLines.map((line) =>
    line.startsWith(' ')
      ? `<div style="font-family:monospace;white-space:pre-wrap">${escapeXml(line)}</div>`
      : `<p style="margin:1em 0 0.3em">${escapeXml(line)}</p>`,
  );
  return `<!doctype html><div style="font-family:sans-serif"><h3>${escapeXml(heading)}</h3>\n${blocks.join('\n')}</div>`;
}

function toDeliveryError(error: unknown, smtpUrl: URL): DeliveryError {
  const { responseCode, command, syscall } = error as NodemailerError & { syscall?: string };
  const code = getErrorCode(error);
  const password = getUrlCredentials(smtpUrl)?.password;
  // A server may echo the credentials, so its reply to AUTH is not quoted.
  if (code === 'EAUTH') {
    const isTransient = responseCode !== undefined && responseCode < 500;
    return new DeliveryError(
      `The mail server refused the login${responseCode ? ` (${responseCode})` : ''}.`,
      isTransient,
    );
  }
  if (command === 'STARTTLS' && isTransientReply(error as NodemailerError)) {
    return new DeliveryError(`The mail server cannot start TLS at the moment (${responseCode}).`, true);
  }
  if (command === 'STARTTLS' || (code === 'ETLS' && responseCode)) {
    return new DeliveryError('The mail server offers no TLS, and a password is never sent without it.', false);
  }
  const errorMessage = getErrorMessage(error)
    .replace(/\s+/g, ' ')
    .replace(/\.? ?$/, '');
  const isTlsError = !syscall && /certificate|ssl routines/i.test(errorMessage);
  const cause = password ? errorMessage.replaceAll(password, '***') : errorMessage;
  if (isTlsError) return new DeliveryError(`TLS with the mail server failed (${cause}).`, false);
  if (responseCode) return new DeliveryError(`The mail server refused (${cause}).`, responseCode < 500);
  return new DeliveryError(`The mail server cannot be reached (${cause}).`, true);
}
