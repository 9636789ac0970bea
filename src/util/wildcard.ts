/**
 * Tests `text` against a pattern that was split at each `*`: `parts` must occur in order, the first at the start and
 * the last at the end. Unlike a regular expression it never backtracks, so patterns from sites are safe.
 *
 * @param anyCharacter A character of `parts`, such as `?`, that matches any one character.
 */
export function matchesWildcardParts(text: string, parts: readonly string[], anyCharacter?: string): boolean {
  const isPartAt = (part: string, start: number) =>
    anyCharacter === undefined
      ? text.startsWith(part, start)
      : start + part.length <= text.length &&
        part.split('').every((character, index) => character === anyCharacter || character === text[start + index]);
  const findPart = (part: string, start: number) => {
    if (anyCharacter === undefined) return text.indexOf(part, start);
    for (let index = start; index <= text.length; index++) if (isPartAt(part, index)) return index;
    return -1;
  };

  const [first = '', ...middle] = parts;
  const last = middle.pop();
  if (!isPartAt(first, 0)) return false;
  if (last === undefined) return text.length === first.length;
  let offset = first.length;
  for (const part of middle) {
    const index = findPart(part, offset);
    if (index < 0) return false;
    offset = index + part.length;
  }
  return text.length - last.length >= offset && isPartAt(last, text.length - last.length);
}
