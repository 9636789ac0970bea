/** File systems allow 255 bytes, and callers append a suffix. */
const MAX_NAME_BYTES = 160;

/** Converts `text` to a file name that is valid on Windows, macOS and Linux. Different texts may collide. */
export function toSafeFileName(text: string): string {
  const truncated = Buffer.from(text).toString('utf8', 0, MAX_NAME_BYTES);
  const name = truncated.replace(/[<>:"/\\|?*\uFFFD\p{C}]|^[. ]|[. ]$/gu, '_');
  return /^(con|prn|aux|nul|(com|lpt)[\d¹²³])? *(\.|$)/i.test(name) ? `_${name}` : name;
}
