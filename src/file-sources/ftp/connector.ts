import type { SecureContext } from 'node:tls';
import { Client, FTPError } from 'basic-ftp';
import { getErrorCode, getErrorMessage, RunError, UsageError } from '../../util/errors.js';
import { createTrustedContext } from '../../util/trust-store.js';
import { pathToLatin1 } from '../file-path.js';
import type { ServerOptions, SourceConnection, SourceConnector } from '../file-source.js';
import type { Password } from '../password.js';
import { resolveRoot, type ServerLocation } from '../source-url.js';
import { COMMAND_TERMINATOR, FtpConnection, getWorkingDirectory, resolveDirectory } from './connection.js';
import { ControlChannel } from './control-channel.js';
import { DataChannel } from './data-channel.js';
import { DirectoryReader } from './directory-reader.js';
import { quoteReply } from './replies.js';
import { SocketRoute } from './socket-route.js';

const ANONYMOUS_PASSWORD = 'guest';

/**
 * Returns a connector for an `ftp://` or `ftps://` source. Its connections share the detected TLS mode, data connection
 * mode and root.
 *
 * @throws UsageError if the user needs a password and none is available.
 */
export async function createFtpConnector(
  location: ServerLocation,
  password: Password,
  options: ServerOptions,
): Promise<SourceConnector> {
  let secureContext: SecureContext | undefined;
  const getSecureContext = () => {
    secureContext ??= createTrustedContext(options.caCertificates ?? []);
    return secureContext;
  };
  const isTlsOptional = location.kind === 'ftp';
  const route = new SocketRoute(location, options, getSecureContext);
  const controlChannel = new ControlChannel(location, options, route, getSecureContext);
  const loginPassword = await resolveLoginPassword(location, password);
  const isAnonymous = loginPassword === ANONYMOUS_PASSWORD && ['', 'anonymous'].includes(location.user);
  const dataChannel = new DataChannel(route, { isActiveMode: options.ftpActive ?? false, isTlsOptional });
  let reader: DirectoryReader | undefined;
  let root: string | undefined;

  return async function openConnection(): Promise<SourceConnection> {
    const client = new Client(options.timeoutMs);
    const { ftp } = client;
    // One character for each byte, so that names in any encoding are preserved.
    ftp.encoding = 'latin1';
    try {
      await controlChannel.connectClient(client);
      try {
        await logIn(client, location, loginPassword);
      } catch (error) {
        // vsftpd by default offers TLS but refuses it to anonymous users, who have no password to protect.
        const mayRetryUnencrypted = error instanceof UsageError && ftp.hasTLS && isTlsOptional && isAnonymous;
        if (!mayRetryUnencrypted) throw error;
        client.close();
        controlChannel.disableTls();
        return await openConnection();
      }
      if (ftp.hasTLS) await dataChannel.negotiateEncryption(client);
      const hasMlsd = await negotiateFeatures(client);
      reader ??= new DirectoryReader(dataChannel, hasMlsd);
      root ??= await resolveRoot(location, (await getWorkingDirectory(ftp)) ?? '/', (path) =>
        resolveDirectory(ftp, path),
      );
      return new FtpConnection(ftp, dataChannel, reader, root);
    } catch (error) {
      client.close();
      if (error instanceof UsageError || error instanceof RunError) throw error;
      const cause = quoteReply(getErrorMessage(error) || getErrorCode(error));
      throw new RunError(`Cannot connect to ${location.display}: ${cause}.`);
    }
  };
}

async function resolveLoginPassword({ user, display }: ServerLocation, password: Password): Promise<string> {
  // Servers log an anonymous user's password, so a real one must not be sent when the user name was omitted by mistake.
  if (user === '') return ANONYMOUS_PASSWORD;
  const loginPassword =
    user === 'anonymous'
      ? (password.knownValue ?? ANONYMOUS_PASSWORD)
      : await password.getOrPrompt(`${display} needs a password`);
  if (COMMAND_TERMINATOR.test(user + loginPassword)) {
    throw new UsageError(`The user or password for ${display} has a line break in it.`);
  }
  return loginPassword;
}

/** Throws RunError if the server's rejection is transient, and UsageError if it is permanent. */
async function logIn(client: Client, { kind, user, display }: ServerLocation, password: string): Promise<void> {
  const encodedPassword = pathToLatin1(password);
  try {
    await client.sendIgnoringError('OPTS UTF8 ON');
    await client.login(pathToLatin1(user || 'anonymous'), encodedPassword);
  } catch (error) {
    if (!(error instanceof FTPError)) throw error;
    const reply = quoteReply(encodedPassword ? error.message.replaceAll(encodedPassword, '***') : error.message);
    const message = `${display} refused the login: ${reply}.`;
    if (kind === 'ftp' && /TLS|SSL|encrypt|cleartext/i.test(reply)) {
      throw new UsageError(`${message} Use ${client.ftp.hasTLS ? '--no-ftp-tls' : 'ftps://'}.`);
    }
    if (error.code < 500 || /too many|maximum/i.test(reply)) throw new RunError(message);
    const hint = user ? 'Check the user and password' : `Name a user, as in ${kind}://user@host`;
    throw new UsageError(`${message} ${hint}.`);
  }
}

/** Selects binary mode, UTF-8 and the MLST facts. Returns true if the server supports MLSD. */
async function negotiateFeatures(client: Client): Promise<boolean> {
  await client.send('TYPE I');
  // Some servers accept this only before the login, and others only after it.
  await client.sendIgnoringError('OPTS UTF8 ON');
  const hasMlsd = /^\W*(211-)?\s*MLS[TD]\b/im.test((await client.sendIgnoringError('FEAT')).message);
  if (hasMlsd) await client.sendIgnoringError('OPTS MLST type;size;modify;unique;');
  return hasMlsd;
}
