export const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n';

const ENTITIES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
  '\t': '&#9;',
  '\n': '&#10;',
  '\r': '&#13;',
};

const UNSAFE = /[&<>"'\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

/** Escapes `text` for an element or an attribute. Characters that XML cannot hold, even escaped, become U+FFFD. */
export function escapeXml(text: string): string {
  return text.replace(UNSAFE, (character) => ENTITIES[character] ?? '\uFFFD');
}

/** Formats `values` as attributes, each after a space. Empty and null values are omitted. */
export function formatAttributes(values: Record<string, string | number | null>): string {
  let text = '';
  for (const name in values) {
    const value = values[name] ?? '';
    if (value !== '') text += ` ${name}="${escapeXml(String(value))}"`;
  }
  return text;
}
