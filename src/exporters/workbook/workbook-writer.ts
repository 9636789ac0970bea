import type { WorkbookLayout } from '../../model/list.js';
import { MAX_SHEET_ROWS } from '../../util/cell-reference.js';
import { escapeXml, formatAttributes, XML_DECLARATION } from '../../util/xml.js';
import { type OutputSheet, RELATIONSHIP_NAMESPACE, SheetWriter } from './sheet-writer.js';
import { createStylesXml, SPREADSHEET_NAMESPACE } from './styles.js';
import { generateZip, type ZipEntry } from './zip-writer.js';

export interface WorkbookOptions extends Partial<Pick<WorkbookLayout, 'numberFormats' | 'isDate1904'>> {
  /** The number of rows after which a sheet continues on another. Defaults to Excel's limit. */
  maxRows?: number;
}

/** A worksheet that has been written. */
interface Worksheet {
  name: string;
  /** Relative to `xl/`. */
  path: string;
  filterRange: string;
}

const MAX_SHEET_NAME_LENGTH = 31;
const PACKAGE_NAMESPACE = 'http://schemas.openxmlformats.org/package/2006';
const CONTENT_TYPE_PREFIX = 'application/vnd.openxmlformats-officedocument.spreadsheetml';

/** Streams an .xlsx file. Each of `sheets` is written before the next is requested. */
export function generateWorkbook(
  sheets: Iterable<OutputSheet>,
  options: WorkbookOptions = {},
): Generator<Uint8Array | undefined> {
  return generateZip(generateParts(sheets, options));
}

function* generateParts(
  sheets: Iterable<OutputSheet>,
  { numberFormats = [], isDate1904 = false, maxRows = MAX_SHEET_ROWS }: WorkbookOptions,
): Generator<ZipEntry> {
  yield ['_rels/.rels', generateRelationships([['officeDocument', 'xl/workbook.xml']])];
  const worksheets: Worksheet[] = [];
  for (const sheet of sheets) {
    const writer = new SheetWriter(sheet, maxRows);
    do {
      const fileName = `sheet${worksheets.length + 1}.xml`;
      const path = `worksheets/${fileName}`;
      yield [`xl/${path}`, writer.generateWorksheet()];
      const hyperlinks = writer.hyperlinkTargets.map((target) => ['hyperlink', target] as const);
      if (hyperlinks.length > 0) yield [`xl/worksheets/_rels/${fileName}.rels`, generateRelationships(hyperlinks)];
      worksheets.push({ name: createSheetName(sheet.name, worksheets), path, filterRange: writer.filterRange });
    } while (writer.hasMoreRows);
  }
  const sheetRelationships = worksheets.map(({ path }) => ['worksheet', path] as const);
  yield ['xl/workbook.xml', [createWorkbookXml(worksheets, isDate1904)]];
  yield ['xl/_rels/workbook.xml.rels', generateRelationships([...sheetRelationships, ['styles', 'styles.xml']])];
  yield ['xl/styles.xml', [createStylesXml(numberFormats)]];
  yield ['[Content_Types].xml', [createContentTypesXml(worksheets)]];
}

/** Returns a valid sheet name like `requestedName` that none of `worksheets` has: `Links`, then `Links (2)`. */
function createSheetName(requestedName: string, worksheets: readonly Worksheet[]): string {
  const baseName = requestedName.replace(/[\\/?*:[\]\p{Cc}]|^'|'$/gu, '_') || 'Sheet';
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? '' : ` (${number})`;
    const name = baseName.slice(0, MAX_SHEET_NAME_LENGTH - suffix.length) + suffix;
    if (worksheets.every((worksheet) => worksheet.name.toLowerCase() !== name.toLowerCase())) return name;
  }
}

/** The id of each relationship is `rId` and its index. */
function* generateRelationships(relationships: readonly (readonly [type: string, target: string])[]) {
  yield `${XML_DECLARATION}<Relationships xmlns="${PACKAGE_NAMESPACE}/relationships">`;
  for (const [index, [type, target]] of relationships.entries()) {
    const mode = type === 'hyperlink' ? 'External' : null;
    const attributes = {
      Id: `rId${index}`,
      Type: `${RELATIONSHIP_NAMESPACE}/${type}`,
      Target: target,
      TargetMode: mode,
    };
    yield `<Relationship${formatAttributes(attributes)}/>`;
  }
  yield '</Relationships>';
}

function createWorkbookXml(worksheets: readonly Worksheet[], isDate1904: boolean): string {
  const sheets = worksheets.map(
    ({ name }, index) => `<sheet${formatAttributes({ name, sheetId: index + 1, 'r:id': `rId${index}` })}/>`,
  );
  // LibreOffice and Excel sort a filtered range through this name.
  const filterNames = worksheets.map(({ name, filterRange }, index) => {
    const reference = escapeXml(`'${name.replaceAll("'", "''")}'!${filterRange}`);
    return `<definedName name="_xlnm._FilterDatabase" localSheetId="${index}" hidden="1">${reference}</definedName>`;
  });
  return (
    `${XML_DECLARATION}<workbook xmlns="${SPREADSHEET_NAMESPACE}" xmlns:r="${RELATIONSHIP_NAMESPACE}">` +
    `<workbookPr date1904="${Number(isDate1904)}"/><bookViews><workbookView/></bookViews>` +
    `<sheets>${sheets.join('')}</sheets><definedNames>${filterNames.join('')}</definedNames></workbook>`
  );
}

function createContentTypesXml(worksheets: readonly Worksheet[]): string {
  const parts = [
    ['workbook.xml', 'sheet.main'],
    ['styles.xml', 'styles'],
    ...worksheets.map(({ path }) => [path, 'worksheet']),
  ];
  const overrides = parts.map(
    ([path, type]) => `<Override PartName="/xl/${path}" ContentType="${CONTENT_TYPE_PREFIX}.${type}+xml"/>`,
  );
  return (
    `${XML_DECLARATION}<Types xmlns="${PACKAGE_NAMESPACE}/content-types">` +
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
    `<Default Extension="xml" ContentType="application/xml"/>${overrides.join('')}</Types>`
  );
}
