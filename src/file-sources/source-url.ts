import { basename, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { domainToASCII, fileURLToPath } from 'node:url';
import { getErrorMessage, UsageError } from '../util/errors.js';
import { formatPath, joinPath, pathFromUrl, pathToUrl } from './file-path.js';

/** A parsed source. It contains no password, so it may be stored and displayed. */
export type SourceLocation =
  ServerLocation | { readonly kind: 'local'; readonly root: string; readonly display: string };

export interface ServerLocation {
  readonly kind: 'ftp' | 'ftps' | 'sftp';
  readonly host: string;
  readonly port: number;
  /** Empty if the URL has none. */
  readonly user: string;
  /** A path with a leading slash, or empty for the login directory. */
  readonly root: string;
  /** The normalized URL, without a password. */
  readonly display: string;
}

const KIND_BY_SCHEME = new Map<string, ServerLocation['kind']>([
  ['ftp', 'ftp'],
  ['ftps', 'ftps'],
  ['ftpes', 'ftps'],
  ['sftp', 'sftp'],
]);

// `new URL` would truncate an unescaped password or directory name at `#` or `?`.
const SERVER_URL =
  /^\w+:\/\/(?:(?<user>[^/:]*)(?::(?<password>[^/]*))?@)?(?<host>\[[\da-f:.]+\]|[^/:@\s]+)(?::(?<port>\d{1,5}))?(?<path>\/.*)?$/i;
const PASSWORD_PARAMETER = /[?&;#](?:pass(?:w(?:or)?d|phrase)?|pwd)=/i;

/**
 * Parses a source URL or a local path.
 *
 * @throws UsageError if `input` is malformed. The message never quotes it, since any part of it may be a password.
 */
export function parseSource(input: string): SourceLocation {
  const url = input.trim();
  const scheme = /^([a-z]{2,}):\//i.exec(url)?.[1]?.toLowerCase();
  if (scheme === undefined) return parseLocalPath(input);
  if (scheme === 'file') return createLocalLocation(parseFileUrl(url));
  const kind = KIND_BY_SCHEME.get(scheme);
  if (!kind) throw new UsageError(`A source is ftp://, ftps://, sftp:// or a local directory, not ${scheme}://.`);
  return parseServerUrl(url, kind);
}

/** Returns a source's name for outputs. Those are shared with other people, so a local directory gives only its basename. */
export function getSourceLabel({ kind, root, display }: SourceLocation): string {
  return (kind === 'local' && basename(root)) || display;
}

/** Returns the percent-decoded password in the source URL `input`, if it has one. */
export function getSourcePassword(input: string): string | undefined {
  const password = SERVER_URL.exec(input.trim())?.groups?.password;
  return password ? percentDecode(password) : undefined;
}

/**
 * Returns the real path of `location.root`. Users write it as an absolute path or relative to `loginDirectory`, so both
 * are tried.
 *
 * @param resolveDirectory Returns a real path, or undefined if `path` is not an accessible directory.
 * @throws UsageError if neither is an accessible directory.
 */
export async function resolveRoot(
  location: ServerLocation,
  loginDirectory: string,
  resolveDirectory: (path: string) => Promise<string | undefined>,
): Promise<string> {
  const pathWithoutTilde = location.root.replace(/^\/~(?=\/|$)/, '');
  const absolutePaths = pathWithoutTilde !== '' && pathWithoutTilde === location.root ? [location.root] : [];
  const candidates = new Set([...absolutePaths, joinPath(loginDirectory, pathWithoutTilde.slice(1))]);
  for (const candidate of candidates) {
    const root = await resolveDirectory(candidate);
    if (root !== undefined) return root;
  }
  const triedPaths = Array.from(candidates, formatPath).join(' or ');
  throw new UsageError(`${location.display}: the server has no directory ${triedPaths} that this account may enter.`);
}

function parseServerUrl(url: string, kind: ServerLocation['kind']): ServerLocation {
  const {
    user: rawUser = '',
    password,
    host: rawHost = '',
    port: rawPort,
    path = '',
  } = SERVER_URL.exec(url)?.groups ?? {};
  const user = percentDecode(rawUser);
  const host = domainToASCII(rawHost);
  const defaultPort = kind === 'sftp' ? 22 : 21;
  const port = Number(rawPort ?? defaultPort);
  // A password may also follow an escaped colon or a `;` parameter in the user name, which is stored.
  const hasPasswordInUser = /:|;.*=/.test(user);
  const mayHidePassword = hasPasswordInUser || (path.includes('@') && (password ?? rawPort) !== undefined);
  if (host === '' || port < 1 || port > 65_535 || mayHidePassword) {
    throw new UsageError(
      `The source should read ${kind}://user:password@host:port/directory, where only the host is required. ` +
        'Write / in a password as %2F, and @ in a directory as %40.',
    );
  }
  if (PASSWORD_PARAMETER.test(path)) {
    throw new UsageError(`A source takes no password parameter. Write ${kind}://user:password@host/directory.`);
  }

  const root = pathFromUrl(path).replace(/\/+/g, '/').replace(/\/$/, '');
  const authority = `${user && `${encodeURIComponent(user)}@`}${host}${port === defaultPort ? '' : `:${port}`}`;
  const display = `${kind}://${authority}${pathToUrl(root).replaceAll('@', '%40')}`;
  return { kind, host: host.replace(/^\[|\]$/g, ''), port, user, root, display };
}

function parseLocalPath(path: string): SourceLocation {
  if (path.trim() === '') throw new UsageError('The source is empty; give ftp://, ftps://, sftp:// or a directory.');
  if (/^[^:]*:.*@|^[^/\\@]*@[^/\\]*:/.test(path.replace(/^[a-z]:[/\\]/i, ''))) {
    throw new UsageError('The source looks like a server without a scheme; write it as sftp://user@host/directory.');
  }
  return createLocalLocation(path);
}

function parseFileUrl(url: string): string {
  try {
    return fileURLToPath(url);
  } catch (error) {
    throw new UsageError(`The source is not the URL of a local directory: ${getErrorMessage(error)}.`);
  }
}

function createLocalLocation(path: string): SourceLocation {
  const root = resolve(path);
  return { kind: 'local', root, display: root };
}
