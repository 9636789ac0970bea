import type { Classification } from '../model/result.js';
import { createBroken, createOk, createUnverified } from './classifications.js';

/**
 * Classifies the response to an ftp: URL.
 *
 * @param status The HTTP equivalent that downloader/transport/ftp-probe.ts assigned to `ftpReply`.
 */
export function classifyFtpResponse(status: number, ftpReply: string): Classification {
  const replyClause = `The FTP server replied ${ftpReply}`;
  if (status === 200) return createOk('');
  if (status === 404) return createBroken('http_error', `${replyClause}: it has no such file or directory.`);
  if (status === 401) return createUnverified('login_required', `${replyClause} to the login.`);
  if (status === 503) return createUnverified('unavailable', `${replyClause}, which is often temporary.`);
  return createUnverified('blocked', `${replyClause}, so the path may exist.`);
}
