import CFB from 'cfb';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MAX_DOCUMENT_BYTES } from '../../../src/parsers/documents/document.js';
import { readDocument } from '../../../src/parsers/documents/read-document.js';
import { createPdf, createPdfWithActions, createZip, readFixture } from '../../support/documents.js';

const EXTENSIONS = ['pdf', 'docx', 'xlsx', 'pptx', 'odt', 'ods', 'odp', 'doc', 'xls', 'ppt', 'rtf'];

async function readTargets(bytes: Buffer): Promise<string[]> {
  const { references, error } = await readDocument(bytes);
  expect(error).toBeUndefined();
  return references.map(({ rawUrl }) => rawUrl);
}

function createCompoundFile(streamName: string, content: Buffer): Buffer {
  const container = CFB.utils.cfb_new();
  CFB.utils.cfb_add(container, `/${streamName}`, content);
  return CFB.write(container, { type: 'buffer' });
}

it.each([...EXTENSIONS.map((extension) => `links.${extension}`), 'restricted.pdf'])('reads %s', async (name) => {
  const { references, textFragments, error } = await readDocument(readFixture(name));
  const urls = references.map(({ rawUrl }) => new URL(rawUrl).href.replace('#part', ''));
  expect(error).toBeUndefined();
  expect(urls.filter((url) => !url.endsWith('/formula'))).toEqual([
    'https://site.test/report?a=1&b=2',
    'https://site.test/men%C3%BC.pdf',
  ]);
  expect(textFragments.join('\n')).toContain('https://site.test/printed.zip');
});

it.each(['links.xlsx', 'links.ods'])('reads the HYPERLINK formula of %s', async (name) => {
  expect(await readTargets(readFixture(name))).toContain('https://site.test/formula');
});

it('reads relative links, remote destinations and Windows paths in a PDF', async () => {
  const actions = ['/S/URI/URI(../a.html)', '/S/GoToR/F(b.pdf)/D[0/Fit]', '/S/URI/URI(\\\\\\\\server\\\\c.doc)'];
  expect(await readTargets(createPdfWithActions(actions))).toEqual(['../a.html', 'b.pdf', 'file://server/c.doc']);
});

it('reads a Word field that is split over runs, and ignores unused relationships and computed formulas', async () => {
  const bytes = createZip({
    '[Content_Types].xml': '<Types/>',
    'word/document.xml': `<w:p><w:instrText> HYPER</w:instrText><w:instrText>LINK "http://a.test/"</w:instrText>
      <w:fldChar/><w:instrText>HYPERLINK \\l "local"</w:instrText><w:fldChar/></w:p>`,
    'word/_rels/document.xml.rels': '<Relationship Id="r1" Target="http://unused.test/" TargetMode="External"/>',
    'xl/worksheets/sheet1.xml': '<c><f>HYPERLINK("http://a.test/"&amp;A1)</f></c>',
  });
  expect(await readTargets(bytes)).toEqual(['http://a.test/']);
});

it('resolves an OpenDocument link from outside the package, and ignores embedded pictures', async () => {
  const content = '<text:p><text:a xlink:href="../b.odt"/><draw:image xlink:href="Pictures/1.png"/></text:p>';
  expect(await readTargets(createZip({ 'META-INF/manifest.xml': '<m/>', 'content.xml': content }))).toEqual(['b.odt']);
});

it.each([
  ['encrypted', 'a PDF with a password', readFixture('encrypted.pdf')],
  ['encrypted', 'a .docx with a password', createCompoundFile('EncryptedPackage', Buffer.alloc(64))],
  ['encrypted', 'an .xls with FILEPASS', createCompoundFile('Workbook', Buffer.from('090800002f000000', 'hex'))],
  [
    'encrypted',
    'an .odt with a password',
    createZip({ mimetype: '', 'META-INF/manifest.xml': '<m:encryption-data/>' }),
  ],
  ['too_large', 'a zip bomb', createZip({ '[Content_Types].xml': '' }, 2 ** 30)],
  ['too_large', 'a file over the limit', Buffer.concat([createPdf()], MAX_DOCUMENT_BYTES + 1)],
  ['corrupt', 'a zip entry over its declared size', createZip({ '[Content_Types].xml': '', 'word/a.xml': '<a/>' }, 1)],
  ['corrupt', 'a PDF with only a header', Buffer.from('%PDF-1.4\n')],
  ['wrong_format', 'HTML', Buffer.from('<a href="a.html">')],
  ['wrong_format', 'another zip archive', createZip({ 'a.txt': 'b.html' })],
])('gives the error %s for %s', async (code, _, bytes) => {
  expect(await readDocument(bytes)).toMatchObject({ references: [], error: { code } });
});

it('terminates a parser at the timeout, and then reads the next document', async () => {
  const slowPdf = createPdf(...Array.from({ length: 100_000 }, (_, index) => `/${index}`));
  expect((await readDocument(slowPdf, { timeoutMs: 1 })).error?.code).toBe('timeout');
  expect(await readTargets(createPdf('/a'))).toEqual(['/a']);
});

it('never rejects for a damaged file', async () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 20 });
  const property = fc.asyncProperty(fc.constantFrom(...EXTENSIONS), damage, async (extension, changes) => {
    const bytes = readFixture(`links.${extension}`);
    for (const [offset, value] of changes) bytes[offset % bytes.length] = value;
    expect((await readDocument(bytes, { timeoutMs: 2000 })).references).toBeInstanceOf(Array);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
