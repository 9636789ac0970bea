/** Chinese and Japanese are written without spaces, and each of their characters counts as a word. */
const IDEOGRAPH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
/** These scripts have no spaces either, and their words average about four characters. */
const UNSPACED_LETTER = /[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
const UNSPACED_LETTER_WEIGHT = 0.25;
const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u;

const SPACE = 0x20;
const FIRST_NON_ASCII = 0x80;
/** 1 for each ASCII letter and digit, by character code. */
const ASCII_WORD_FLAGS = Uint8Array.from({ length: FIRST_NON_ASCII }, (_, code) =>
  Number(LETTER_OR_DIGIT.test(String.fromCharCode(code))),
);
const ASCII_NON_SPACE_FLAGS = ASCII_WORD_FLAGS.map((_, code) => Number(code !== SPACE));

/**
 * Counts the words of a text whose only whitespace is spaces. Punctuation alone is not a word.
 *
 * @param utf8 The text as valid UTF-8, which a loop reads several times faster than a string.
 */
export function countWords(utf8: Uint8Array): number {
  let wordCount = 0;
  let unspacedLetterCount = 0;
  let inWordFlag = 0;
  for (let index = 0; index < utf8.length; index++) {
    const byte = utf8[index] ?? 0;
    if (byte < FIRST_NON_ASCII) {
      // These are bit operations because a branch would be mispredicted at most word boundaries.
      const wordFlag = ASCII_WORD_FLAGS[byte] ?? 0;
      wordCount += wordFlag & ~inWordFlag;
      inWordFlag = (inWordFlag | wordFlag) & (ASCII_NON_SPACE_FLAGS[byte] ?? 0);
      continue;
    }
    const character = decodeCharacter(utf8, index);
    if (character === '') continue;
    if (IDEOGRAPH.test(character)) {
      inWordFlag = 0;
      wordCount++;
    } else if (UNSPACED_LETTER.test(character)) unspacedLetterCount++;
    else if (inWordFlag === 0 && LETTER_OR_DIGIT.test(character)) {
      inWordFlag = 1;
      wordCount++;
    }
  }
  return wordCount + Math.ceil(unspacedLetterCount * UNSPACED_LETTER_WEIGHT);
}

/** Returns the character that starts at `index` if it has two or three bytes, and otherwise an empty string. */
function decodeCharacter(utf8: Uint8Array, index: number): string {
  const leadByte = utf8[index] ?? 0;
  if (leadByte < 0xc0 || leadByte >= 0xf0) return '';
  const bits = ((leadByte & 0x1f) << 6) | ((utf8[index + 1] ?? 0) & 0x3f);
  return String.fromCharCode(leadByte < 0xe0 ? bits : (bits << 6) | ((utf8[index + 2] ?? 0) & 0x3f));
}
