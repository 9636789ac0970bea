import type { Verdict } from '../../model/result.js';
import { escapeXml, XML_DECLARATION } from '../../util/xml.js';

export const SPREADSHEET_NAMESPACE = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main';

/** The fixed cell styles, in the order of `cellXfs`. The styles of number formats follow them. */
const STYLES = {
  plain: {},
  title: { isBold: true },
  header: { isBold: true, fill: 'E7E6E6' },
  resultHeader: { isBold: true, color: 'FFFFFF', fill: '44546A' },
  hyperlink: { isUnderlined: true, color: '0563C1' },
  good: { color: '006100', fill: 'C6EFCE' },
  bad: { color: '9C0006', fill: 'FFC7CE' },
  uncertain: { color: '7F4F00', fill: 'FFEB9C' },
  neutral: { color: '595959', fill: 'EDEDED' },
} satisfies Record<string, Style>;

interface Style {
  isBold?: boolean;
  isUnderlined?: boolean;
  color?: string;
  fill?: string;
}

export type StyleName = keyof typeof STYLES;

export const STYLE_BY_VERDICT: Record<Verdict, StyleName> = {
  ok: 'good',
  broken: 'bad',
  invalid: 'bad',
  suspect: 'uncertain',
  unverified: 'uncertain',
  skipped: 'neutral',
  pending: 'neutral',
};

const STYLE_NAMES = Object.keys(STYLES);
/** Lower ids are built-in formats. */
const FIRST_CUSTOM_FORMAT_ID = 164;
/** The file format reserves the first two fills. */
const RESERVED_FILLS = ['none', 'gray125'].map((type) => `<fill><patternFill patternType="${type}"/></fill>`);

/** Returns the `s` attribute for the index `format` of a number format if there is one, or else for `style`. */
export function getStyleIndex(style: StyleName, format: number | undefined): number {
  return format === undefined ? STYLE_NAMES.indexOf(style) : STYLE_NAMES.length + format;
}

/** Returns xl/styles.xml. Each of `numberFormats` is a format code or the id of a built-in format. */
export function createStylesXml(numberFormats: readonly (string | number)[]): string {
  const styles: Style[] = Object.values(STYLES);
  const fonts = styles.map(
    ({ isBold, isUnderlined, color = '000000' }) =>
      `<font>${isBold ? '<b/>' : ''}${isUnderlined ? '<u/>' : ''}<sz val="11"/><color rgb="FF${color}"/><name val="Calibri"/></font>`,
  );
  const fills = [...RESERVED_FILLS];
  const cellFormats = styles.map(({ fill }, fontId) => {
    if (!fill) return formatCellFormat(0, fontId, 0);
    fills.push(`<fill><patternFill patternType="solid"><fgColor rgb="FF${fill}"/></patternFill></fill>`);
    return formatCellFormat(0, fontId, fills.length - 1);
  });
  const formatCodes: string[] = [];
  for (const format of numberFormats) {
    const id = typeof format === 'number' ? format : FIRST_CUSTOM_FORMAT_ID + formatCodes.length;
    if (typeof format === 'string') formatCodes.push(`<numFmt numFmtId="${id}" formatCode="${escapeXml(format)}"/>`);
    cellFormats.push(formatCellFormat(id, 0, 0));
  }
  const elements = [
    formatList('numFmts', formatCodes),
    formatList('fonts', fonts),
    formatList('fills', fills),
    formatList('borders', ['<border><left/><right/><top/><bottom/><diagonal/></border>']),
    formatList('cellStyleXfs', ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>']),
    formatList('cellXfs', cellFormats),
    formatList('cellStyles', ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']),
  ];
  return `${XML_DECLARATION}<styleSheet xmlns="${SPREADSHEET_NAMESPACE}">${elements.join('')}</styleSheet>`;
}

/** Returns element `name` with `children`, or an empty string if there are none, which the schema would reject. */
function formatList(name: string, children: readonly string[]): string {
  return children.length === 0 ? '' : `<${name} count="${children.length}">${children.join('')}</${name}>`;
}

function formatCellFormat(formatId: number, fontId: number, fillId: number): string {
  const ids = `numFmtId="${formatId}" fontId="${fontId}" fillId="${fillId}" borderId="0" xfId="0"`;
  return `<xf ${ids} applyNumberFormat="1" applyFont="1" applyFill="1"/>`;
}
