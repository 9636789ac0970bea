import { FTPError } from 'basic-ftp';
import { formatPath, pathFromLatin1 } from '../file-path.js';

const FILE_UNAVAILABLE = 450;
/** 522: the data connection's TLS was not accepted. 530: the login has expired. */
const SESSION_ERROR_CODES = [522, 530];
const MAX_QUOTED_LENGTH = 300;

/** Returns true if the server rejected only this command. Any other error is retried on a new connection. */
export function isCommandRejection(error: unknown): error is FTPError {
  if (!(error instanceof FTPError)) return false;
  return error.code === FILE_UNAVAILABLE || (error.code >= 500 && !SESSION_ERROR_CODES.includes(error.code));
}

/** Resolves to undefined if `promise` rejects with a command rejection. */
export function ignoreRejectedCommand<T>(promise: Promise<T>): Promise<T | undefined> {
  return promise.catch((error: unknown) => {
    if (isCommandRejection(error)) return undefined;
    throw error;
  });
}

/** Formats a server's `message` as one quoted line that is safe to print. */
export function quoteReply(message: string): string {
  return `"${formatPath(pathFromLatin1(message.trim().replace(/\r?\n/g, ' ').slice(0, MAX_QUOTED_LENGTH)))}"`;
}
