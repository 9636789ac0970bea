import { createCipheriv, createDecipheriv, randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { Packr } from 'msgpackr';
import type { DownloaderSettings } from '../downloader/downloader.js';
import { UsageError } from '../util/errors.js';
import type { RequestBatch, WorkerReport } from './protocol.js';

interface MessagesByKind {
  settings: DownloaderSettings;
  requests: RequestBatch;
  reports: WorkerReport[];
}

/** Encodes one run's messages as MessagePack. With a queue key they are also encrypted and authenticated. */
export interface MessageCodec {
  encode<Kind extends keyof MessagesByKind>(kind: Kind, message: MessagesByKind[Kind]): Buffer;
  /** Returns undefined unless `bytes` were encoded as `kind`, for this run and with this key. */
  decode<Kind extends keyof MessagesByKind>(kind: Kind, bytes: Buffer): MessagesByKind[Kind] | undefined;
}

export const QUEUE_KEY_VARIABLE = 'LINKLEDGER_QUEUE_KEY';
const MIN_KEY_LENGTH = 16;
const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const packr = new Packr({ moreTypes: true });

/** Creates the codec of `runId`. The cipher key is derived from `queueKey`, with `runId` as the salt. */
export async function createMessageCodec(runId: string, queueKey: string | undefined): Promise<MessageCodec> {
  const key = queueKey && (await promisify<string, string, number, Buffer>(scrypt)(queueKey, runId, KEY_BYTES));
  return {
    encode: (kind, message) => (key ? encrypt(key, kind, packr.pack(message)) : packr.pack(message)),
    decode(kind, bytes) {
      try {
        return packr.unpack(key ? decrypt(key, kind, bytes) : bytes);
      } catch {
        return undefined;
      }
    },
  };
}

/**
 * Returns the queue key in `environment`, or undefined if it is unset or empty.
 *
 * @throws UsageError if it is shorter than MIN_KEY_LENGTH.
 */
export function readQueueKey(environment: NodeJS.ProcessEnv): string | undefined {
  const queueKey = environment[QUEUE_KEY_VARIABLE]?.trim() || undefined;
  if (queueKey === undefined || queueKey.length >= MIN_KEY_LENGTH) return queueKey;
  throw new UsageError(
    `${QUEUE_KEY_VARIABLE} needs at least ${MIN_KEY_LENGTH} characters. openssl rand -hex 32 makes one.`,
  );
}

function encrypt(key: Buffer, kind: string, plaintext: Buffer): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(kind));
  return Buffer.concat([nonce, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
}

function decrypt(key: Buffer, kind: string, encrypted: Buffer): Buffer {
  const decipher = createDecipheriv(CIPHER, key, encrypted.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
    .setAAD(Buffer.from(kind))
    .setAuthTag(encrypted.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(encrypted.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}
