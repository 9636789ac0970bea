import { saveLogin } from '../../commands/login.js';
import { formatCount } from '../../util/format.js';
import { type CommandInvocation, EXIT_CODE } from '../commands.js';

export async function run({ operands: [url = ''], options, terminal, signal }: CommandInvocation): Promise<number> {
  const { cookieCount, itemCount } = await saveLogin(url, {
    ...options,
    signal,
    onNotice: (message) => terminal.writeStderr(message),
    confirmation: new Promise((resolve) => process.stdin.once('data', resolve)),
  });
  const items = itemCount > 0 ? ` and ${formatCount(itemCount, 'item')} of local storage` : '';
  terminal.writeStderr(`Saved ${formatCount(cookieCount, 'cookie')}${items}. Use them with --cookies ${options.save}`);
  return EXIT_CODE.success;
}
