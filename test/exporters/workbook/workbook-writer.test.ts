import { describe, expect, it } from 'vitest';
import { generateWorkbook } from '../../../src/exporters/workbook/workbook-writer.js';
import { readSheetXml } from '../../support/workbooks.js';

function writeColumn(cells, options = {}) {
  const sheet = { name: 'Links', header: { cells: ['url'] }, rows: cells.map((cell) => ({ cells: [cell] })) };
  return readSheetXml(Buffer.concat([...generateWorkbook([sheet], options)].filter(Boolean)));
}

describe('generateWorkbook', () => {
  it('continues a full sheet on another, under the same header', () => {
    const sheets = writeColumn(['a', 'b', 'c', 'd'], { maxRows: 3 });
    const texts = Object.entries(sheets).map(([name, xml]) => [name, xml.match(/(?<=<t>)\w+/g)]);
    expect(texts).toEqual([
      ['Links', ['url', 'a', 'b']],
      ['Links (2)', ['url', 'c', 'd']],
    ]);
  });

  it('writes text as text, within the limits of a cell', () => {
    const { Links: xml } = writeColumn(['=1+1', '<f>\0_x0041_', 'x'.repeat(40_000)]);
    expect(xml).not.toContain('<f>');
    expect(xml).toContain('<t>&lt;f&gt;\uFFFD_x005F_x0041_</t>');
    expect(/x{100,}/.exec(xml)?.[0]).toHaveLength(32_767);
  });

  it('writes the hyperlinks past the limit of a sheet as formulas', () => {
    const { Links: xml } = writeColumn(Array(65_531).fill({ value: 'a"b', hyperlink: 'https://a.test/' }));
    expect(xml.match(/<hyperlink /g)).toHaveLength(65_530);
    expect(xml.match(/<f>.*?<\/f>/g)).toEqual([
      '<f>HYPERLINK(&quot;https://a.test/&quot;,&quot;a&quot;&quot;b&quot;)</f>',
    ]);
  });
});
