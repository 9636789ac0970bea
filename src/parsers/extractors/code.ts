import { decodeDocument } from '../encoding.js';
import type { PageSource, ParseResult } from '../link-extractors.js';

const LESS_THAN = 0x3c;

/** Handles scripts and data files. They yield no links, only text that is searched for path references. */
export function extractFromCode(bytes: Buffer, source: PageSource): ParseResult {
  if (!source.pathReferences || isPhpSource(bytes, source.url)) return { references: [], textFragments: [] };
  const syntax = bytes[0] === LESS_THAN ? 'markup' : 'text';
  const { text, isEncodingGuessed, alternatePathReferences } = decodeDocument(bytes, source, syntax);
  return { references: [], textFragments: [text], isEncodingGuessed, alternatePathReferences };
}

/** Path references are stored, and PHP source that a server sends without executing it may contain passwords. */
function isPhpSource(bytes: Buffer, url: string): boolean {
  return /\.php\d?(?:\?|$)/i.test(url) && bytes.subarray(0, 8).includes('<?php');
}
