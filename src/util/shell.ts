/** Returns `path` as one argument of a POSIX shell, or of PowerShell if `platform` is `win32`. It is never an option. */
export function quotePathArgument(path: string, platform: NodeJS.Platform): string {
  const argument = path.startsWith('-') ? `./${path}` : path;
  if (/^[\w./-]+$/.test(argument)) return argument;
  // PowerShell also ends a string at a typographic single quote.
  return `'${platform === 'win32' ? argument.replace(/['\u2018-\u201b]/g, '$&$&') : argument.replaceAll("'", "'\\''")}'`;
}
