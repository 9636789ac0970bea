/** Word's field code: the target, which a link within the document lacks, and then the `\l` switch with a bookmark. */
const HYPERLINK_FIELD = /^\s*HYPERLINK\s+(?:"([^"]+)"|([^\s"\\]\S*))(?:.*?\\l\s+"([^"]*)")?/is;
/** A call whose first argument is a literal. A target that is computed from other cells is unknown. */
const HYPERLINK_FORMULA = /\bHYPERLINK\(\s*"((?:[^"]|""){1,8192})"\s*[,;)]/gi;

/** Returns the target of a HYPERLINK field of Word, or undefined for any other field `instruction`. */
export function parseHyperlinkField(instruction: string): string | undefined {
  const [, quoted, unquoted, bookmark] = HYPERLINK_FIELD.exec(instruction) ?? [];
  const target = (quoted ?? unquoted)?.replaceAll('\\\\', '\\');
  return target && appendFragment(target, bookmark);
}

/** Returns the literal targets of the HYPERLINK calls in a spreadsheet `formula`, except cells of the workbook. */
export function parseHyperlinkFormula(formula: string): string[] {
  const targets = Array.from(formula.matchAll(HYPERLINK_FORMULA), ([, target = '']) => target.replaceAll('""', '"'));
  return targets.filter((target) => !/^[#[]/.test(target));
}

/** Office stores the fragment of a link apart from its target. */
export function appendFragment(target: string, fragment: string | undefined): string {
  return fragment && !target.includes('#') ? `${target}#${fragment}` : target;
}
