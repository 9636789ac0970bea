import { UsageError } from '../util/errors.js';
import type { SourceOptions } from './file-source.js';

/** A source's password. The fields are private, so that inspecting or serializing its owner does not reveal it. */
export class Password {
  #value: string | undefined;
  readonly #prompt: (() => Promise<string>) | undefined;
  readonly #hint: string;

  constructor(
    urlPassword: string | undefined,
    { askPassword, denyLocalCredentials }: Pick<SourceOptions, 'askPassword' | 'denyLocalCredentials'>,
  ) {
    this.#value = urlPassword ?? ((!denyLocalCredentials && process.env.LINKLEDGER_FILES_PASSWORD) || undefined);
    this.#prompt = askPassword;
    this.#hint = denyLocalCredentials ? 'put it in the URL' : 'set LINKLEDGER_FILES_PASSWORD';
  }

  /** The password, if it is available without a prompt. */
  get knownValue(): string | undefined {
    return this.#value;
  }

  /**
   * Returns the password, and prompts for it if it is not known.
   *
   * @throws UsageError, starting with `errorPrefix`, if it is not known and there is no prompt.
   */
  async getOrPrompt(errorPrefix: string): Promise<string> {
    this.#value ??= await this.#prompt?.();
    if (this.#value === undefined) throw new UsageError(`${errorPrefix}; ${this.#hint}.`);
    return this.#value;
  }
}
