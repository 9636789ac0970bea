/** Returns true for a type such as XHTML, in which a tag such as `<script/>` is self-closing. */
export function isXmlType(contentType: string): boolean {
  return /^[^;]*\+xml/i.test(contentType);
}

/** Returns the lowercase media type without parameters. Of repeated headers, joined by a comma, the first applies. */
export function getMediaType(contentType: string): string {
  const [mediaType = ''] = contentType.split(/[;,\n]/, 1);
  return mediaType.trim().toLowerCase();
}
