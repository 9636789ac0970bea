import type { WatchSettings } from '../config/cli-options.js';
import type { Settings } from '../config/settings.js';
import { readCaFile } from '../util/certificates.js';
import { UsageError } from '../util/errors.js';
import { resolveProxy } from '../util/proxies.js';
import { createTrustedContext } from '../util/trust-store.js';
import { type Channel, DeliveryError } from './notification.js';

export interface OpenedChannels {
  channels: Channel[];
  /** Set if the mail server did not respond, which may mean a wrong host name or a transient outage. */
  transientError?: DeliveryError;
}

/**
 * Creates the email and webhook channels that the settings request.
 *
 * @throws InvalidEmailSettingsError if the verification of the mail server fails permanently.
 */
export async function openChannels(
  { mailTo, mailFrom, smtpUrl, webhook }: Pick<WatchSettings, 'mailTo' | 'mailFrom' | 'smtpUrl' | 'webhook'>,
  { caFile, proxy: [proxyOption] }: Pick<Settings, 'caFile' | 'proxy'>,
): Promise<OpenedChannels> {
  if (!webhook && mailTo.length === 0) return { channels: [] };
  const secureContext = createTrustedContext(caFile ? [await readCaFile(caFile)] : []);
  // --proxy is for HTTP traffic. Passed as an environment variable, it leaves loopback and the hosts in no_proxy exempt.
  const environment = { ...process.env, ...(proxyOption && { http_proxy: proxyOption, https_proxy: proxyOption }) };
  const getProxy = (url: URL) => URL.parse(resolveProxy(url, environment) ?? '') ?? undefined;
  const channels: Channel[] = [];
  if (smtpUrl && mailTo.length > 0) {
    const { createEmailChannel } = await import('./email.js');
    channels.push(createEmailChannel({ smtpUrl, to: mailTo, from: mailFrom, secureContext, getProxy }));
  }
  if (webhook) {
    const { createWebhookChannel } = await import('./webhook.js');
    channels.push(createWebhookChannel(webhook, secureContext, getProxy(webhook)));
  }
  try {
    for (const channel of channels) await channel.verify?.();
    return { channels };
  } catch (error) {
    if (!(error instanceof DeliveryError)) throw error;
    if (error.isTransient) return { channels, transientError: error };
    throw new InvalidEmailSettingsError(error);
  }
}

/** The mail server settings cannot work. */
export class InvalidEmailSettingsError extends UsageError {
  constructor({ message }: DeliveryError) {
    super(`${message} Check LINKLEDGER_SMTP_URL.`);
  }
}
