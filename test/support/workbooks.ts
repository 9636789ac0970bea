import { strToU8, unzipSync, zipSync } from 'fflate';
import { formatColumnLetters } from '../../src/util/cell-reference.js';
import { escapeXml } from '../../src/util/xml.js';

/** A value, or the attributes and content of a `c` element, or text with a hyperlink. */
export type TestCell = string | number | { attributes?: string; xml: string } | { text: string; link: string };

const RELATIONSHIPS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

/** Styles 1 to 3 are a date, five padded digits, and a date with a time. */
const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/>
<numFmt numFmtId="165" formatCode="dd/mm/yyyy\\ hh:mm"/></numFmts><cellStyleXfs><xf numFmtId="9"/></cellStyleXfs>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`;

function formatRelationships(entries: string[][]): string {
  const elements = entries.map(
    ([type, target], index) =>
      `<Relationship Id="r${index}" Type="${RELATIONSHIPS}/${type}" Target="${escapeXml(target)}"/>`,
  );
  return `<Relationships>${elements.join('')}</Relationships>`;
}

/** Creates an .xlsx file with shared strings, as Excel does. `editParts` may change its XML parts by path. */
export function createWorkbook(
  sheets: Record<string, TestCell[][]>,
  editParts: (parts: Record<string, string>) => void = () => {},
): Buffer {
  const parts: Record<string, string> = {};
  const strings: string[] = [];
  const names = Object.keys(sheets);
  for (const [sheetIndex, name] of names.entries()) {
    const links: string[][] = [];
    let hyperlinks = '';
    const formatCell = (cell: TestCell, reference: string): string => {
      if (typeof cell === 'number') return `<c r="${reference}"><v>${cell}</v></c>`;
      if (typeof cell === 'string') return cell && `<c r="${reference}" t="s"><v>${strings.push(cell) - 1}</v></c>`;
      if ('xml' in cell) return `<c r="${reference}" ${cell.attributes ?? ''}>${cell.xml}</c>`;
      const [target, fragment = ''] = cell.link.split('#');
      hyperlinks += `<hyperlink ref="${reference}" r:id="r${links.push(['hyperlink', target]) - 1}" location="${fragment}"/>`;
      return formatCell(cell.text, reference);
    };
    const rows = sheets[name].map((cells, index) => {
      const elements = cells.map((cell, column) => formatCell(cell, formatColumnLetters(column) + (index + 1)));
      return `<row r="${index + 1}">${elements.join('')}</row>`;
    });
    parts[`xl/worksheets/s${sheetIndex}.xml`] =
      `<worksheet><sheetData>${rows.join('')}</sheetData><hyperlinks>${hyperlinks}</hyperlinks></worksheet>`;
    parts[`xl/worksheets/_rels/s${sheetIndex}.xml.rels`] = formatRelationships(links);
  }
  const sheetElements = names.map((name, index) => `<sheet name="${escapeXml(name)}" r:id="r${index}"/>`);
  parts['_rels/.rels'] = formatRelationships([['officeDocument', 'xl/workbook.xml']]);
  parts['xl/workbook.xml'] = `<workbook><workbookPr/><sheets>${sheetElements.join('')}</sheets></workbook>`;
  parts['xl/_rels/workbook.xml.rels'] = formatRelationships([
    ...names.map((_, index) => ['worksheet', `worksheets/s${index}.xml`]),
    ['sharedStrings', '/xl/sharedStrings.xml'],
    ['styles', 'styles.xml'],
  ]);
  parts['xl/sharedStrings.xml'] = `<sst>${strings.map((text) => `<si><t>${escapeXml(text)}</t></si>`).join('')}</sst>`;
  parts['xl/styles.xml'] = STYLES;
  editParts(parts);
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)]))));
}

/** Returns the XML of each sheet of a workbook that linkledger wrote, by sheet name. */
export function readSheetXml(bytes: Uint8Array): Record<string, string> {
  const parts = unzipSync(bytes);
  const readPart = (path: string) => Buffer.from(parts[path]).toString();
  const names = [...readPart('xl/workbook.xml').matchAll(/<sheet name="([^"]*)"/g)].map(([, name]) => name);
  return Object.fromEntries(names.map((name, index) => [name, readPart(`xl/worksheets/sheet${index + 1}.xml`)]));
}
