import type { AnyAuthMethod, ServerHostKeyAlgorithm } from 'ssh2';
import ssh2 from 'ssh2';
import { UsageError } from '../../util/errors.js';
import type { ServerOptions } from '../file-source.js';
import type { FileSystem } from '../file-system.js';
import type { ServerLocation } from '../source-url.js';
import { SftpChannel } from './channel.js';
import { createSftpFileSystem } from './file-system.js';
import { verifyHostCertificate } from './host-certificate.js';
import { fetchHostCertificate } from './key-scan.js';
import { addCertifiedKey, getHostKeyError, type KnownHosts } from './known-hosts.js';

type ConnectOptions = Pick<ServerOptions, 'timeoutMs' | 'ipAddress'>;

const HOST_KEY_ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
  'ssh-rsa',
];

/** Returns `knownHosts` with the key that the server's certificate certifies, if a `@cert-authority` entry covers it. */
export async function resolveCertifiedKey(
  knownHosts: KnownHosts,
  { host, port }: ServerLocation,
  { timeoutMs, ipAddress }: ConnectOptions,
): Promise<KnownHosts> {
  if (knownHosts.authorityKeys.length === 0) return knownHosts;
  const bytes = await fetchHostCertificate({ host: ipAddress ?? host, port }, HOST_KEY_ALGORITHMS, timeoutMs);
  const certificate = bytes && verifyHostCertificate(bytes, host);
  return certificate ? addCertifiedKey(knownHosts, certificate) : knownHosts;
}

/** Verifies the host key, authenticates and starts SFTP. Returns undefined if the server accepts none of `methods`. */
export async function openSession(
  location: ServerLocation,
  methods: readonly AnyAuthMethod[],
  knownHosts: KnownHosts,
  { timeoutMs, ipAddress }: ConnectOptions,
): Promise<FileSystem | undefined> {
  const client = new ssh2.Client();
  let timer: NodeJS.Timeout | undefined;

  const pendingSession = new Promise<FileSystem | undefined>((resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`no SFTP session within ${timeoutMs} ms`)), timeoutMs);
    client.on('error', (error) => {
      // After an agent error, ssh2 continues with the next method.
      if (error.level === 'agent') return;
      if (error.level === 'client-authentication' || /authentication fail/i.test(error.message)) resolve(undefined);
      else reject(error);
    });
    client.on('close', () => reject(new Error('the server closed the connection')));
    client.on('ready', () => startSftp(client, timeoutMs).then(resolve, reject));
    client.connect({
      host: ipAddress ?? location.host,
      port: location.port,
      username: location.user,
      authHandler: [{ type: 'none', username: location.user }, ...methods],
      readyTimeout: 0,
      algorithms: { serverHostKey: sortHostKeyAlgorithms(knownHosts) },
      hostVerifier: (key: Buffer) => {
        const errorMessage = getHostKeyError(key, knownHosts, location);
        if (errorMessage) reject(new UsageError(errorMessage));
        return errorMessage === undefined;
      },
    });
    client.setNoDelay(true);
  });

  let session: FileSystem | undefined;
  try {
    session = await pendingSession;
    return session;
  } finally {
    clearTimeout(timer);
    if (!session) client.destroy();
  }
}

async function startSftp(client: ssh2.Client, timeoutMs: number): Promise<FileSystem> {
  const channel = await new Promise<SftpChannel>((resolve, reject) => {
    client.subsys('sftp', (error, stream) => (error ? reject(error) : resolve(new SftpChannel(stream, timeoutMs))));
  });
  client.on('close', () => channel.abort(new Error('the connection closed')));
  await channel.negotiateVersion();
  return createSftpFileSystem(channel, () => client.end().destroy());
}

/** A server has one key of each type and presents the client's first choice, so the types in known_hosts come first. */
function sortHostKeyAlgorithms({ keys }: KnownHosts): ServerHostKeyAlgorithm[] {
  const isKnown = (algorithm: string) =>
    keys.some(({ type, isRevoked }) => !isRevoked && type === algorithm.replace(/^rsa-.*/, 'ssh-rsa'));
  return HOST_KEY_ALGORITHMS.toSorted((left, right) => Number(isKnown(right)) - Number(isKnown(left)));
}
