import { readFileSync } from 'node:fs';
import { crc32, deflateRawSync, gunzipSync } from 'node:zlib';

/** Reads a file that LibreOffice 7.4 saved. Each has the same two links and one printed URL, on site.test. */
export function readFixture(name: string): Buffer {
  return gunzipSync(readFileSync(new URL(`../parsers/documents/fixtures/${name}.gz`, import.meta.url)));
}

/** Creates a PDF of one page, with a link annotation for each action dictionary. */
export function createPdfWithActions(actions: string[], catalogEntries = ''): Buffer {
  const annotations = actions.map((action) => `<</Subtype/Link/Rect[0 0 9 9]/A<<${action}>>>>`).join('');
  return Buffer.from(`%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R${catalogEntries}>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Annots[${annotations}]>>endobj
trailer<</Root 1 0 R>>
%%EOF`);
}

export function createPdf(...urls: string[]): Buffer {
  return createPdfWithActions(urls.map((url) => `/S/URI/URI(${url})`));
}

/** Creates a zip archive. `declaredSize` replaces the uncompressed size of every entry. */
export function createZip(contentByPath: Record<string, string>, declaredSize?: number): Buffer {
  const localRecords: Buffer[] = [];
  const centralRecords: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of Object.entries(contentByPath)) {
    const data = deflateRawSync(content);
    const fields = Buffer.alloc(26);
    fields.writeUInt16LE(8, 4);
    fields.writeUInt32LE(crc32(content), 10);
    fields.writeUInt32LE(data.length, 14);
    fields.writeUInt32LE(declaredSize ?? Buffer.byteLength(content), 18);
    fields.writeUInt16LE(path.length, 22);
    const location = Buffer.alloc(14);
    location.writeUInt32LE(offset, 10);
    centralRecords.push(Buffer.concat([Buffer.from('PK\x01\x02\0\0'), fields, location, Buffer.from(path)]));
    const localRecord = Buffer.concat([Buffer.from('PK\x03\x04'), fields, Buffer.from(path), data]);
    localRecords.push(localRecord);
    offset += localRecord.length;
  }
  const directory = Buffer.concat(centralRecords);
  const end = Buffer.from('PK\x05\x06'.padEnd(22, '\0'));
  end.writeUInt16LE(centralRecords.length, 8);
  end.writeUInt16LE(centralRecords.length, 10);
  end.writeUInt32LE(directory.length, 12);
  end.writeUInt32LE(offset, 16);
  return Buffer.concat([...localRecords, directory, end]);
}
