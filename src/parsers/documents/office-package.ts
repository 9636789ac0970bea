import { posix } from 'node:path';
import { SaxesParser, type SaxesTagPlain } from 'saxes';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { createDocumentError, type DocumentContent } from './document.js';
import { OfficeXmlCollector } from './office-xml-collector.js';

/** Receives the events of one XML part. */
interface XmlVisitor {
  onOpenTag(tag: SaxesTagPlain): void;
  onCloseTag?(tag: SaxesTagPlain): void;
  onText?(text: string): void;
}

const MAX_XML_MIB = 512;
const OOXML_PART = /^(?:word|xl|ppt)\/.*\.xml$/;
const ODF_PART = /^(?:content|styles)\.xml$/;
const ODF_MANIFEST = 'META-INF/manifest.xml';

/** Extracts the hyperlinks and text of an Office Open XML or OpenDocument file. Both are zip archives of XML parts. */
export async function parseOfficePackage(bytes: Buffer): Promise<DocumentContent> {
  const zip = await fromBufferPromise(bytes, { lazyEntries: true });
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) entries.set(entry.fileName, entry);
  const manifest = entries.has('mimetype') || entries.has('content.xml') ? entries.get(ODF_MANIFEST) : undefined;
  if (!manifest && !entries.has('[Content_Types].xml')) return createDocumentError('wrong_format');

  // yauzl fails a stream that exceeds its declared size, so the declared sizes can be trusted.
  const xmlEntries = [...entries.values()].filter(({ fileName }) => /\.(?:xml|rels)$/.test(fileName));
  if (xmlEntries.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > MAX_XML_MIB * 2 ** 20) {
    const message = `The document is over ${MAX_XML_MIB} MiB when decompressed, so its links were not read.`;
    return createDocumentError('too_large', message);
  }
  if (xmlEntries.some((entry) => entry.isEncrypted()) || (manifest && (await declaresEncryption(zip, manifest)))) {
    return createDocumentError('encrypted');
  }

  const content: DocumentContent = { references: [], textFragments: [] };
  for (const entry of xmlEntries.filter(({ fileName }) => (manifest ? ODF_PART : OOXML_PART).test(fileName))) {
    const { dir, base } = posix.parse(entry.fileName);
    const targets = await readExternalTargets(zip, entries.get(`${dir}/_rels/${base}.rels`));
    await scanPart(zip, entry, new OfficeXmlCollector(content, targets));
  }
  return content;
}

async function declaresEncryption(zip: ZipFile, manifest: Entry): Promise<boolean> {
  let isEncrypted = false;
  await scanPart(zip, manifest, {
    onOpenTag({ name }) {
      isEncrypted ||= name.endsWith(':encryption-data');
    },
  });
  return isEncrypted;
}

/** Returns the targets outside the package, by relationship id. A template is omitted, since readers never open it. */
async function readExternalTargets(zip: ZipFile, relationships: Entry | undefined): Promise<Map<string, string>> {
  const targets = new Map<string, string>();
  if (!relationships) return targets;
  await scanPart(zip, relationships, {
    onOpenTag({ attributes: { Id: id, Type: type, Target: target, TargetMode: mode } }) {
      if (id && target && mode === 'External' && !type?.endsWith('/attachedTemplate')) targets.set(id, target);
    },
  });
  return targets;
}

/** Streams one part through `visitor`. A syntax error is skipped, so that the links after it are still found. */
async function scanPart(zip: ZipFile, entry: Entry, visitor: XmlVisitor): Promise<void> {
  const parser = new SaxesParser({ xmlns: false, position: false });
  parser.on('opentag', (tag) => visitor.onOpenTag(tag));
  parser.on('closetag', (tag) => visitor.onCloseTag?.(tag));
  parser.on('text', (text) => visitor.onText?.(text));
  parser.on('cdata', (text) => visitor.onText?.(text));
  parser.on('error', () => {});
  const stream = await zip.openReadStreamPromise(entry);
  for await (const chunk of stream.setEncoding('utf8')) parser.write(chunk);
  parser.close();
}
