import { closeSync, fchmodSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import type { StorageItem } from '../renderer/page-renderer.js';
import { getErrorCode, UsageError } from '../util/errors.js';
import { readText } from '../util/text-file.js';

/** A cookie as Playwright stores it. A `domain` with a leading dot also covers its subdomains. */
export interface StoredCookie {
  name: string;
  value: string;
  domain: string;
  path: string;
  /** In seconds since the Unix epoch. Zero or less for a cookie that lasts as long as the browser. */
  expires: number;
  secure: boolean;
}

/** The local storage of one origin, as Playwright stores it. */
export interface StoredOrigin {
  origin: string;
  localStorage: StorageItem[];
}

/** What a browser keeps of a login. */
export interface StorageState {
  cookies: StoredCookie[];
  origins: StoredOrigin[];
}

const COOKIE_SCHEMA = z.object({
  name: z.string(),
  value: z.string(),
  domain: z.string().min(1),
  path: z.string().default('/'),
  expires: z.number().default(-1),
  secure: z.boolean().default(false),
});
const ORIGIN_SCHEMA = z.object({
  origin: z.string().refine((origin) => URL.canParse(origin)),
  localStorage: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
});
const STORAGE_STATE_SCHEMA = z.union([
  z.object({ cookies: z.array(COOKIE_SCHEMA), origins: z.array(ORIGIN_SCHEMA).default([]) }),
  z.array(COOKIE_SCHEMA).transform((cookies) => ({ cookies, origins: [] })),
]);

/** Domain, subdomain flag, path, secure flag, expiry, name and value. An empty value may have lost its tab. */
const NETSCAPE_LINE = /^(\S+)\t(TRUE|FALSE)\t(\/[^\t]*)\t(TRUE|FALSE)\t(-?\d+(?:\.\d+)?|)\t([^\t]*)(?:\t([^\t]*))?$/i;
/** curl marks an HttpOnly cookie with what looks like a comment. */
const HTTP_ONLY_PREFIX = /^#HttpOnly_/i;
const FORMAT_HINT = 'Give a Netscape cookies.txt, or a file that "linkledger login" or Playwright saved.';
const OWNER_ONLY_MODE = 0o600;

/**
 * Reads a Netscape cookies.txt or a Playwright storage state.
 *
 * @param option The flag that named `path`, for error messages.
 * @throws {UsageError} If the file has neither format. The message never quotes its content.
 */
export async function readCookieFile(path: string, option = '--cookies'): Promise<StorageState> {
  return parseCookieFile(await readText(path, option), `${option} ${path}`);
}

/** As `readCookieFile`, for the content of a file. `name` identifies it in error messages. */
export function parseCookieFile(text: string, name: string): StorageState {
  return /^\s*[[{]/.test(text)
    ? parseStorageState(text, name)
    : { cookies: parseNetscapeFile(text, name), origins: [] };
}

/** Writes `state` in Playwright's format, to a file that only its owner can read. Throws UsageError if that fails. */
export function writeCookieFile(path: string, state: StorageState): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    const fileDescriptor = openSync(path, 'w', OWNER_ONLY_MODE);
    try {
      // The mode of `openSync` does not apply to an existing file.
      fchmodSync(fileDescriptor, OWNER_ONLY_MODE);
      writeFileSync(fileDescriptor, `${JSON.stringify(state, null, 2)}\n`);
    } finally {
      closeSync(fileDescriptor);
    }
  } catch (error) {
    throw new UsageError(`--save cannot write to ${path} (${getErrorCode(error)}).`);
  }
}

function parseStorageState(json: string, name: string): StorageState {
  try {
    return STORAGE_STATE_SCHEMA.parse(JSON.parse(json));
  } catch (error) {
    const problem =
      error instanceof SyntaxError ? 'is not valid JSON' : 'is JSON without valid lists of cookies and origins';
    throw new UsageError(`${name} ${problem}. ${FORMAT_HINT}`);
  }
}

function parseNetscapeFile(text: string, name: string): StoredCookie[] {
  return text.split(/\r\n|\r|\n/).flatMap((rawLine, index) => {
    const line = rawLine.trim().replace(HTTP_ONLY_PREFIX, '');
    if (line === '' || line.startsWith('#')) return [];
    // An editor may have turned the tabs into spaces.
    const fields = line.includes('\t') ? line.split('\t').map((field) => field.trim()) : line.split(/ +/);
    const match = NETSCAPE_LINE.exec(fields.join('\t'));
    if (!match) throw new UsageError(`Line ${index + 1} of ${name} is not a cookie. ${FORMAT_HINT}`);
    const [, domain = '', subdomainFlag, path = '/', secureFlag, expires = '0', cookieName = '', value = ''] = match;
    const isTrue = (flag = '') => flag.toUpperCase() === 'TRUE';
    return {
      name: cookieName,
      value,
      // Some tools append the port, which cookies ignore.
      domain: (isTrue(subdomainFlag) ? domain.replace(/^\.?/, '.') : domain).replace(/(?<!:):\d+$/, ''),
      path,
      expires: Number(expires),
      secure: isTrue(secureFlag),
    };
  });
}
