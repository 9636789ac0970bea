import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { html, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';

const execute = promisify(execFile);
/** Debian's interpreter, which has python3-openpyxl. */
const PYTHON = '/usr/bin/python3';

const WRITE_WORKBOOK = `
import datetime, sys, openpyxl
path, origin = sys.argv[1:]
book = openpyxl.Workbook()
sheet = book.active
sheet.title = 'Vendors & co'
sheet.append(['Vendor list'])
sheet.append([])
sheet.append(['id', 'Since', 'Zip', 'Website', 'Docs'])
sheet.append(['007', datetime.date(2024, 3, 1), 2134, 'Home page', f'=HYPERLINK("{origin}/gone","Manual")'])
sheet['C4'].number_format = '00000'
sheet['D4'].hyperlink = origin + '/ok#top'
sheet = book.create_sheet('Papers')
sheet.append(['id', 'Website', 'Docs'])
sheet.append([2.5, f'See {origin}/ok and {origin}/gone.', None])
book.save(path)
`;

const READ_WORKBOOK = `
import json, sys, openpyxl
def describe_cell(cell):
    return dict(value=cell.value, type=cell.data_type, format=cell.number_format, fill=str(cell.fill.fgColor.rgb),
                link=cell.hyperlink and cell.hyperlink.target)
def describe_sheet(sheet):
    rows = [[describe_cell(cell) for cell in row] for row in sheet.iter_rows()]
    return dict(rows=rows, frozen=sheet.freeze_panes, filter=sheet.auto_filter.ref)
print(json.dumps({sheet.title: describe_sheet(sheet) for sheet in openpyxl.load_workbook(sys.argv[1])}, default=str))
`;

test('a workbook keeps its cells and gains its results through openpyxl, LibreOffice and linkledger', async () => {
  const { origin } = await startSite({ '/ok': html('=1+1') });
  const directory = createTempDirectory();
  const resolvePath = (...segments: string[]) => join(directory, ...segments);
  const profileOption = `-env:UserInstallation=${pathToFileURL(resolvePath('profile'))}`;
  const saveWithLibreOffice = (path: string) =>
    execute('soffice', [profileOption, '--headless', '--convert-to', 'xlsx', '--outdir', resolvePath('saved'), path]);

  await execute(PYTHON, ['-c', WRITE_WORKBOOK, resolvePath('book.xlsx'), origin]);
  await saveWithLibreOffice(resolvePath('book.xlsx'));
  expect(readFileSync(resolvePath('saved', 'book.xlsx'), 'latin1')).toContain('sharedStrings.xml');
  for (const path of [resolvePath('book.xlsx'), resolvePath('saved', 'book.xlsx')]) {
    const out = `${path}.out`;
    expect(await runProgram(['check', path, '--url-column', 'all', '--out', out])).toMatchObject({ code: 0 });
    expect(readCsv(out, 'results.csv')).toMatchObject([
      {
        sheet: 'Vendors & co',
        id: '007',
        Since: '2024-03-01',
        Zip: '02134',
        Website: `${origin}/ok#top`,
        Docs_status: '404',
      },
      { sheet: 'Papers', id: '2.5', Website_verdict: 'broken', Docs_verdict: '' },
    ]);
  }

  const readSheets = async (path: string) => JSON.parse((await execute(PYTHON, ['-c', READ_WORKBOOK, path])).stdout);
  const resultsPath = resolvePath('saved', 'book.xlsx.out', 'results.xlsx');
  // Without a window, LibreOffice saves no panes.
  expect((await readSheets(resultsPath))['Vendors & co'].frozen).toBe('A4');
  await saveWithLibreOffice(resultsPath);
  const sheets = await readSheets(resolvePath('saved', 'results.xlsx'));
  expect(Object.keys(sheets)).toEqual(['Vendors & co', 'Papers', 'Summary']);
  const { rows, filter } = sheets['Vendors & co'];
  const [[title], , header, row] = rows;
  expect([title.value, filter]).toEqual(['Vendor list', expect.stringMatching(/^A3:[A-Z]+4$/)]);
  expect(Object.fromEntries(header.map(({ value }, column) => [value, row[column]]))).toMatchObject({
    id: { value: '007', type: 's' },
    Since: { value: '2024-03-01 00:00:00', type: 'd' },
    Zip: { value: 2134, format: '00000' },
    Website: { value: 'Home page', link: expect.stringContaining(`${origin}/ok`) },
    Docs: { value: 'Manual', link: `${origin}/gone` },
    Website_verdict: { value: 'ok', fill: 'FFC6EFCE' },
    Website_title: { value: '=1+1', type: 's' },
    Docs_verdict: { value: 'broken', fill: 'FFFFC7CE' },
    Docs_status: { value: 404 },
  });
});
