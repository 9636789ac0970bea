import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';

const HOSTS_FILE_PATH =
  process.platform === 'win32' ? `${process.env.SystemRoot}\\System32\\drivers\\etc\\hosts` : '/etc/hosts';

/** Returns the IP addresses of each hostname in the system's hosts file, which may be missing or unreadable. */
export function readHostsFile(): Map<string, string[]> {
  const addressesByHostname = new Map<string, string[]>();
  for (const line of readFileOrEmpty(HOSTS_FILE_PATH).split('\n')) {
    const [ipAddress = '', ...hostnames] = line.replace(/#.*/s, '').trim().toLowerCase().split(/\s+/);
    if (!isIP(ipAddress)) continue;
    for (const hostname of hostnames) {
      addressesByHostname.set(hostname, [...(addressesByHostname.get(hostname) ?? []), ipAddress]);
    }
  }
  return addressesByHostname;
}

function readFileOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
