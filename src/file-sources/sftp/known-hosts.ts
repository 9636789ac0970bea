import { createHash, createHmac } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { getErrorCode, getErrorMessage, UsageError } from '../../util/errors.js';
import { maskPasswords } from '../../util/redaction.js';
import type { ServerLocation } from '../source-url.js';
import { getKeyType, type HostCertificate, matchesHostPattern } from './host-certificate.js';

interface HostKeyEntry {
  readonly type: string;
  readonly key: Buffer;
  readonly isRevoked: boolean;
}

export interface KnownHosts {
  /** The path that error messages cite. */
  readonly file: string;
  readonly keys: readonly HostKeyEntry[];
  /** The keys of the `@cert-authority` entries for the server. */
  readonly authorityKeys: readonly Buffer[];
}

type Server = Pick<ServerLocation, 'host' | 'port'>;

const GLOBAL_FILES = ['/etc/ssh/ssh_known_hosts', '/etc/ssh/ssh_known_hosts2'];

/**
 * Reads the entries for `server` from `customFile`, or else from OpenSSH's default files.
 *
 * @throws UsageError if `customFile` cannot be read.
 */
export async function readKnownHosts(customFile: string | undefined, server: Server): Promise<KnownHosts> {
  const file = customFile ?? join(homedir(), '.ssh', 'known_hosts');
  const paths = customFile ? [customFile] : [file, `${file}2`, ...GLOBAL_FILES];
  const texts = await Promise.all(paths.map((path) => readHostsFile(path, customFile !== undefined)));
  const lines = texts.flatMap((text) => text.split('\n'));
  const withPort = parseEntries(lines, formatHostName(server));
  // If no entry has the port, OpenSSH accepts an entry for the bare host name.
  const withoutPort = parseEntries(server.port === 22 ? [] : lines, server.host);
  const hasKeyWithPort = withPort.keys.some(({ isRevoked }) => !isRevoked);
  const isRevocationNeeded = withPort.authorityKeys.length === 0 && withoutPort.authorityKeys.length > 0;
  const fallbackKeys = withoutPort.keys.filter(({ isRevoked }) => !hasKeyWithPort || (isRevoked && isRevocationNeeded));
  const { authorityKeys } = withPort.authorityKeys.length > 0 ? withPort : withoutPort;
  return { file, keys: [...withPort.keys, ...fallbackKeys], authorityKeys };
}

/** Returns `knownHosts` with the certified key added, if an authority that is listed and not revoked signed it. */
export function addCertifiedKey(knownHosts: KnownHosts, { hostKey, authorityKey }: HostCertificate): KnownHosts {
  const { keys, authorityKeys } = knownHosts;
  const isAuthorityRevoked = keys.some(({ key, isRevoked }) => isRevoked && key.equals(authorityKey));
  if (isAuthorityRevoked || !authorityKeys.some((key) => key.equals(authorityKey))) return knownHosts;
  return { ...knownHosts, keys: [{ type: getKeyType(hostKey), key: hostKey, isRevoked: false }, ...keys] };
}

/** Returns the reason that the server's `key` is not trusted, or undefined if it is. */
export function getHostKeyError(
  key: Buffer,
  { file, keys, authorityKeys }: KnownHosts,
  server: Server,
): string | undefined {
  const matches = keys.filter((entry) => entry.key.equals(key));
  const fingerprint = `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
  const subject = `The host key of ${formatHostName(server)} (${fingerprint})`;
  if (matches.some((entry) => entry.isRevoked)) return `${subject} is marked as revoked in ${file}.`;
  if (matches.length > 0) return undefined;
  if (keys.some((entry) => !entry.isRevoked)) {
    return (
      `${subject} has changed: it is not the one in ${file}. Someone may be impersonating the server. ` +
      `If its owner confirms the new key, remove the old one with: ssh-keygen -R '${formatHostName(server)}'`
    );
  }
  const certificateNote = authorityKeys.length > 0 ? ', and has no valid certificate from an authority there' : '';
  return `${subject} is not in ${file}${certificateNote}. Check the fingerprint and accept it once with: ssh -p ${server.port} ${server.host}`;
}

/** Comments may be in any encoding, and OpenSSH skips a default file that it cannot read. */
async function readHostsFile(path: string, isRequired: boolean): Promise<string> {
  try {
    const bytes = await readFile(path);
    // PowerShell writes redirected output as UTF-16.
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  } catch (error) {
    if (!isRequired) return '';
    throw new UsageError(
      `--known-hosts ${maskPasswords(path)} cannot be read (${getErrorCode(error) || getErrorMessage(error)}).`,
    );
  }
}

function parseEntries(lines: readonly string[], name: string): Omit<KnownHosts, 'file'> {
  const keys: HostKeyEntry[] = [];
  const authorityKeys: Buffer[] = [];
  for (const line of lines) {
    const fields = line.trim().split(/\s+/);
    const marker = fields[0]?.startsWith('@') ? fields.shift() : undefined;
    const [hosts = '', type, base64] = fields;
    if (!type || !base64 || hosts.startsWith('#') || !matchesHostField(hosts, name)) continue;
    const key = Buffer.from(base64, 'base64');
    if (marker === '@cert-authority') authorityKeys.push(key);
    else if (!marker || marker === '@revoked')
      keys.push({ type: getKeyType(key), key, isRevoked: marker !== undefined });
  }
  return { keys, authorityKeys };
}

function formatHostName({ host, port }: Server): string {
  return port === 22 ? host : `[${host}]:${port}`;
}

function matchesHostField(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [salt = '', hash] = hosts.slice(3).split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  const matchingPatterns = hosts.split(',').filter((pattern) => matchesHostPattern(pattern.replace(/^!/, ''), name));
  return matchingPatterns.length > 0 && !matchingPatterns.some((pattern) => pattern.startsWith('!'));
}
