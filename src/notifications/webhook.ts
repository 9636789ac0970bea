import type { SecureContext } from 'node:tls';
import { buildConnector, Client } from 'undici';
import { getErrorCode } from '../util/errors.js';
import { VERSION } from '../util/package.js';
import { connectThroughProxy, getProxyHeaders, isForwardProxy } from '../util/proxy-tunnel.js';
import { formatBasicAuthorization, getUrlCredentials } from '../util/url.js';
import { type Channel, DeliveryError } from './notification.js';
import { formatWebhookBody } from './webhook-payloads.js';

const TIMEOUT_MS = 30_000;

/**
 * Creates a channel that sends a POST request to `url`, and follows no redirect. The URL is a secret, so no error
 * message contains any part of it.
 */
export function createWebhookChannel(url: URL, secureContext: SecureContext, proxy?: URL): Channel {
  const credentials = getUrlCredentials(url);
  const forwardProxy = proxy && isForwardProxy(proxy, url) ? proxy : undefined;
  const path = (forwardProxy ? url.origin : '') + url.pathname + url.search;
  const headers = [
    ...['host', url.host, 'content-type', 'application/json', 'user-agent', `linkledger/${VERSION}`],
    ...(credentials ? ['authorization', formatBasicAuthorization(credentials)] : []),
    ...(forwardProxy ? getProxyHeaders(forwardProxy) : []),
  ];
  const connectDirectly = buildConnector({ secureContext });
  const connect: buildConnector.connector = (options, callback) => {
    // undici would take the TLS server name from the Host header, which names the target, not the proxy.
    if (forwardProxy) return connectDirectly({ ...options, servername: '', host: forwardProxy.host }, callback);
    if (!proxy) return connectDirectly(options, callback);
    connectThroughProxy(proxy, url, secureContext, TIMEOUT_MS).then(
      (socket) =>
        url.protocol === 'https:'
          ? connectDirectly({ ...options, httpSocket: socket }, callback)
          : callback(null, socket),
      (error) => callback(error, null),
    );
  };

  async function postBody(body: string): Promise<number> {
    const client = new Client((forwardProxy ?? url).origin, { connect });
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await client.request({ method: 'POST', path, headers, body, signal });
      await response.body.dump().catch(() => {});
      return response.statusCode;
    } finally {
      await client.destroy();
    }
  }

  return {
    name: 'webhook',
    async send(notification) {
      const status = await postBody(formatWebhookBody(url, notification)).catch((error) => {
        const cause =
          error instanceof DOMException
            ? `no response within ${TIMEOUT_MS / 1000} s`
            : getErrorCode(error) || 'no response';
        throw new DeliveryError(`The webhook cannot be reached (${cause}).`, true);
      });
      if (status < 300) return undefined;
      throw new DeliveryError(
        `The webhook responded with status ${status}.`,
        status >= 500 || status === 408 || status === 429,
      );
    },
  };
}
