import { homedir } from 'node:os';
import { join } from 'node:path';
import type { AnyAuthMethod } from 'ssh2';
import ssh2 from 'ssh2';
import { UsageError } from '../../util/errors.js';
import { readText } from '../../util/text-file.js';
import type { ServerOptions } from '../file-source.js';
import type { Password } from '../password.js';

const DEFAULT_KEY_NAMES = ['id_ed25519', 'id_ecdsa', 'id_rsa'];

/**
 * Returns the method for `keyFile`, or else those for the agent and for the default keys that need no passphrase.
 *
 * @throws UsageError if `keyFile` cannot be read or decrypted.
 */
export async function loadKeyMethods(
  username: string,
  password: Password,
  { keyFile, denyLocalCredentials }: Pick<ServerOptions, 'keyFile' | 'denyLocalCredentials'>,
): Promise<AnyAuthMethod[]> {
  if (keyFile) return [await loadKeyFileMethod(username, keyFile, password)];
  return denyLocalCredentials ? [] : loadDefaultMethods(username);
}

/** Returns the methods that send `password`; none if it is undefined. */
export function createPasswordMethods(username: string, password: string | undefined): AnyAuthMethod[] {
  if (password === undefined) return [];
  return [
    { type: 'password', username, password },
    // Servers that use PAM often accept a password only in response to a prompt.
    {
      type: 'keyboard-interactive',
      username,
      prompt: (_name, _instructions, _language, prompts, respond) => respond(prompts.map(() => password)),
    },
  ];
}

async function loadDefaultMethods(username: string): Promise<AnyAuthMethod[]> {
  const agent = process.env.SSH_AUTH_SOCK;
  const paths = DEFAULT_KEY_NAMES.map((name) => join(homedir(), '.ssh', name));
  const contents = await Promise.all(paths.map((path) => readText(path, 'The key file').catch(() => '')));
  const keys = contents.filter((content) => isPrivateKey(content));
  const methods = keys.map((key): AnyAuthMethod => ({ type: 'publickey', username, key }));
  return agent ? [{ type: 'agent', username, agent }, ...methods] : methods;
}

/** `password` is used only as the passphrase of `keyFile`, and is never sent to the server. */
async function loadKeyFileMethod(username: string, keyFile: string, password: Password): Promise<AnyAuthMethod> {
  const key = await readText(keyFile, '--key-file');
  if (isPrivateKey(key)) return { type: 'publickey', username, key };
  const parsedKey = ssh2.utils.parseKey(key);
  if (!(parsedKey instanceof Error && /passphrase/i.test(parsedKey.message))) {
    throw new UsageError(`The key file ${keyFile} does not hold a private key in OpenSSH's format.`);
  }
  const passphrase = await password.getOrPrompt(`The key file ${keyFile} needs its passphrase`);
  if (!isPrivateKey(key, passphrase)) throw new UsageError(`The passphrase does not unlock the key file ${keyFile}.`);
  return { type: 'publickey', username, key, passphrase };
}

function isPrivateKey(text: string, passphrase?: string): boolean {
  const parsedKey = ssh2.utils.parseKey(text, passphrase);
  return !(parsedKey instanceof Error) && parsedKey.isPrivateKey();
}
