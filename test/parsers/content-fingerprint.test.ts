import { expect, it } from 'vitest';
import { isContentReplaced } from '../../src/model/content-fingerprint.js';
import { fingerprintFile, fingerprintPage } from '../../src/parsers/content-fingerprint.js';

const fingerprintText = (text: string) =>
  fingerprintPage(Buffer.from(`<main>${text}</main>`), 'text/html;charset=utf-8');

/** Returns distinct words without digits. */
const createWords = (start: number, count: number) =>
  Array.from({ length: count }, (_, index) => `w${start + index}`.replace(/\d/g, (digit) => 'abcdefghij'[digit])).join(
    ' ',
  );

it('tells an edit from a replacement', () => {
  const original = fingerprintText(createWords(0, 500));
  const edited = fingerprintText(`${createWords(0, 490)} ${createWords(1000, 10)}`);
  expect(edited.contentHash).not.toBe(original.contentHash);
  expect(isContentReplaced(original, edited)).toBe(false);
  expect(isContentReplaced(original, fingerprintText(`${createWords(0, 250)} ${createWords(1000, 250)}`))).toBe(true);
  expect(isContentReplaced(original, fingerprintText(''))).toBe(true);
});

it('compares text that has no spaces', () => {
  expect(isContentReplaced(fingerprintText('沿岸湿地の調査報告書'), fingerprintText('今すぐ無料で登録'))).toBe(true);
  expect(fingerprintText('更新2026年1月2日')).toEqual(fingerprintText('更新2027年3月4日'));
});

it('ignores the creation date of a PDF, but not the length of a file that was read in part', () => {
  const fingerprintPdf = (date: string, length: string) =>
    fingerprintFile(Buffer.from(`%PDF /CreationDate (D:${date}Z)`), length);
  expect(fingerprintPdf('20260102030405', '')).toEqual(fingerprintPdf('20270203040506', ''));
  expect(fingerprintPdf('20260102030405', '9000000')).not.toEqual(fingerprintPdf('20260102030405', '9000001'));
});
