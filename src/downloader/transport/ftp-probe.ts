import type { Socket } from 'node:net';
import { FTPContext, FTPError, type FTPResponse } from 'basic-ftp';
import { COMMAND_TERMINATOR } from '../../file-sources/ftp/connection.js';
import { readGreeting } from '../../file-sources/ftp/control-channel.js';
import { quoteReply } from '../../file-sources/ftp/replies.js';
import { createNetworkError, type DownloadRequest, type HttpResponse, type HttpResult } from '../../model/http.js';
import { createCodedError, getErrorCode } from '../../util/errors.js';
import { retainEarlyData } from '../../util/proxy-tunnel.js';
import { ConnectionAttempt, type ConnectionSettings } from './connection-attempt.js';

// An ftp: request passes through the same middleware as any other, so its outcome is expressed as an HTTP status, as
// an FTP gateway would. Only the control connection is used: the server never gets to name an address to connect to.

type FtpOutcome = Pick<HttpResponse, 'status' | 'ftpReply'>;

const STATUS = { exists: 200, loginRefused: 401, undecided: 403, missing: 404, busy: 503 };
const NEEDS_PASSWORD = 331;
const FILE_UNAVAILABLE = 550;
/** 550 means both "not found" and "no access". Only its text may tell which. */
const ACCESS_DENIED = /^(?!.*(?:no such|not found|not exist)).*(?:denied|permission|not allowed|forbidden)/is;
const CONNECTION_LIMIT = /too many|maximum/i;
const ANONYMOUS_LOGIN = { user: 'anonymous', password: 'guest' };

/** Asks the server of an ftp: URL whether its path exists. A network error is a result, not a rejection. */
export async function probeFtpUrl(
  request: DownloadRequest,
  settings: ConnectionSettings,
  signal: AbortSignal,
): Promise<HttpResult> {
  const { timeoutMs } = settings;
  const startedAt = performance.now();
  const getTimeMs = () => Math.round(performance.now() - startedAt);
  const url = new URL(request.url);
  const attempt = new ConnectionAttempt(request, url, settings, false);
  // The timer below limits the whole exchange, so the library needs no timeout of its own.
  const ftp = new FTPContext(0, 'latin1');
  let socket: Socket | undefined;
  let interrupt: (code: string) => void = () => {};
  const interruption = new Promise<never>((_, reject) => {
    interrupt = (code) => reject(createCodedError(code));
  });
  const cancel = () => interrupt('ECANCELED');
  const timer = setTimeout(() => interrupt('TIMEOUT'), timeoutMs);
  signal.addEventListener('abort', cancel);
  if (signal.aborted) cancel();
  try {
    socket = await Promise.race([attempt.open(), interruption]);
    const outcome = await Promise.race([runSession(ftp, socket, url, request.headers), interruption]);
    const timeMs = getTimeMs();
    return { kind: 'response', ...outcome, headers: {}, timeMs, hasMalformedHeaders: false, isTruncated: false };
  } catch (error) {
    const code = getErrorCode(error);
    const networkError = socket ? createNetworkError('response', code || 'ECONNRESET') : attempt.toNetworkError(error);
    return { ...networkError, timeMs: getTimeMs(), ...(code === 'TIMEOUT' && { timeoutMs }) };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', cancel);
    attempt.close();
    ftp.close();
    socket?.destroy();
  }
}

/** Logs in and looks for the path of `url`. Rejects only if the connection fails. */
async function runSession(ftp: FTPContext, socket: Socket, url: URL, headers: readonly string[]): Promise<FtpOutcome> {
  const { user, password } = getLogin(headers);
  const path = decodePath(url);
  if (COMMAND_TERMINATOR.test(user + password + path)) {
    return { status: STATUS.undecided, ftpReply: 'nothing, because FTP cannot send a line break in a path or login' };
  }
  const createOutcome = (status: number, { message }: Pick<FTPResponse, 'message'>): FtpOutcome => ({
    status,
    ftpReply: quoteReply(user === ANONYMOUS_LOGIN.user || !password ? message : message.replaceAll(password, '***')),
  });
  let permanentErrorStatus = STATUS.undecided;
  try {
    await retainEarlyData(socket);
    await readGreeting({ ftp }, socket);
    permanentErrorStatus = STATUS.loginRefused;
    let loginReply = await ftp.request(`USER ${user}`);
    if (loginReply.code === NEEDS_PASSWORD) loginReply = await ftp.request(`PASS ${password}`);
    if (loginReply.code >= 300) return createOutcome(STATUS.loginRefused, loginReply);
    permanentErrorStatus = STATUS.undecided;
    return path === '' ? createOutcome(STATUS.exists, loginReply) : createOutcome(...(await findPath(ftp, path)));
  } catch (error) {
    if (!(error instanceof FTPError)) throw error;
    const isBusy = error.code < 500 || CONNECTION_LIMIT.test(error.message);
    return createOutcome(isBusy ? STATUS.busy : permanentErrorStatus, error);
  }
}

/** Returns the status of `path` and the reply that decided it. A path is missing only if no command finds it. */
async function findPath(ftp: FTPContext, path: string): Promise<[status: number, reply: FTPResponse]> {
  // Some servers refuse SIZE in ASCII mode, or for large files.
  await requestLeniently(ftp, 'TYPE I');
  await requestLeniently(ftp, 'OPTS UTF8 ON');
  const directoryReply = path.endsWith('/') ? await requestLeniently(ftp, `CWD ${path}`) : undefined;
  const replies = directoryReply ? [directoryReply] : [];
  for (const command of directoryReply ? [] : ['SIZE', 'CWD', 'MDTM']) {
    if (replies.every(({ code }) => code >= 300)) replies.push(await requestLeniently(ftp, `${command} ${path}`));
  }
  const success = replies.find(({ code }) => code < 300);
  if (success) return [STATUS.exists, success];
  const denial = replies.find(({ message }) => ACCESS_DENIED.test(message.replaceAll(path, '')));
  if (denial) return [STATUS.undecided, denial];
  // CWD fails for every file, so it proves nothing about one on a server that has neither SIZE nor MDTM.
  const [firstReply, , lastReply] = replies as [FTPResponse, ...FTPResponse[]];
  const absence = [firstReply, lastReply].find((reply) => reply?.code === FILE_UNAVAILABLE);
  return absence ? [STATUS.missing, absence] : [STATUS.undecided, firstReply];
}

/** Returns a permanent negative reply instead of rejecting with it. */
function requestLeniently(ftp: FTPContext, command: string): Promise<FTPResponse> {
  return ftp.request(command).catch((error: unknown) => {
    if (error instanceof FTPError && error.code >= 500) return error;
    throw error;
  });
}

/** Returns the Basic credentials in `headers` as Latin-1 bytes, or else the anonymous login. */
function getLogin(headers: readonly string[]): typeof ANONYMOUS_LOGIN {
  const nameIndex = headers.findIndex((text, index) => index % 2 === 0 && text === 'authorization');
  const encodedLogin = nameIndex < 0 ? undefined : /^Basic (.+)/.exec(headers[nameIndex + 1] ?? '')?.[1];
  if (!encodedLogin) return ANONYMOUS_LOGIN;
  const [user = '', ...passwordParts] = Buffer.from(encodedLogin, 'base64').toString('latin1').split(':');
  return { user, password: passwordParts.join(':') };
}

/** Returns the path as Latin-1 bytes, relative to the login directory and without a type code (RFC 1738). */
function decodePath({ pathname }: URL): string {
  return pathname
    .slice(1)
    .replace(/;type=[aid]$/i, '')
    .replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}
