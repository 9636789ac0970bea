/** Returns the text of the cell at a reference such as `$B2`, or undefined if it is not available. */
export type CellLookup = (reference: string) => string | undefined;

/** The value of a formula. */
export interface FormulaResult {
  text: string;
  /** The target of a HYPERLINK call. */
  hyperlink?: string | undefined;
}

/** A string literal, a function name with its parenthesis, a word, or any other character. */
const TOKEN = /"(?:[^"]|"")*"|[\w.$]+\(?|\S/g;
const CELL_REFERENCE = /^\$?[A-Z]{1,3}\$?\d+$/i;
/** Excel's limit, which also bounds the recursion here. */
const MAX_FORMULA_LENGTH = 8192;
const MAX_TEXT_LENGTH = 32_767;

/**
 * Evaluates a formula that consists of literals, cell references, `&`, CONCATENATE, CONCAT, TRIM, ENCODEURL and
 * HYPERLINK. A file stores only the display text of a HYPERLINK call, so its target has to be computed.
 *
 * @returns undefined if the formula contains anything else.
 */
export function evaluateFormula(formula: string, getCell: CellLookup): FormulaResult | undefined {
  if (formula.length > MAX_FORMULA_LENGTH) return undefined;
  const tokens = formula.match(TOKEN) ?? [];
  let index = 0;
  let hyperlink: string | undefined;

  function readConcatenation(): string | undefined {
    let text = readOperand();
    while (tokens[index] === '&') {
      index++;
      const operand = readOperand();
      text = text === undefined || operand === undefined ? undefined : text + operand;
    }
    if (tokens[index] !== undefined && !/^[,;)]$/.test(tokens[index] ?? '')) return skipArgument();
    return text !== undefined && text.length <= MAX_TEXT_LENGTH ? text : undefined;
  }

  /** Advances to the end of an argument that cannot be evaluated, so that the other arguments still can. */
  function skipArgument(): undefined {
    for (let depth = 0, token = tokens[index]; token !== undefined; token = tokens[++index]) {
      if (depth === 0 && /^[,;)]$/.test(token)) break;
      depth += Number(token.endsWith('(')) - Number(token === ')');
    }
  }

  function readOperand(): string | undefined {
    const token = tokens[index++] ?? '';
    if (token.startsWith('"')) return token.slice(1, -1).replaceAll('""', '"');
    if (/^\d+$/.test(token)) return token;
    if (!token.endsWith('(')) return CELL_REFERENCE.test(token) ? getCell(token) : undefined;
    const values: (string | undefined)[] = [];
    do values.push(readConcatenation());
    while (/^[,;]$/.test(tokens[index++] ?? ''));
    return callFunction(token.slice(0, -1).toUpperCase().replace('_XLFN.', ''), values);
  }

  function callFunction(name: string, values: (string | undefined)[]): string | undefined {
    const [first] = values;
    if (name === 'HYPERLINK') {
      hyperlink = first;
      return first === undefined ? undefined : (values[1] ?? first);
    }
    if (first === undefined || values.includes(undefined)) return undefined;
    if (name === '' || name === 'CONCATENATE' || name === 'CONCAT') return values.join('');
    if (name === 'TRIM') return first.trim().replace(/ +/g, ' ');
    return name === 'ENCODEURL' ? encodeURIComponent(first.toWellFormed()) : undefined;
  }

  const text = readConcatenation();
  // `IF(A2="", "", HYPERLINK(A2))` has a link only if it shows text, which the caller knows from the stored value.
  const isConditionalLink = text === undefined && formula.match(/HYPERLINK\(/gi)?.length === 1;
  if (isConditionalLink && hyperlink !== undefined) return { text: '', hyperlink };
  return text === undefined ? undefined : { text, hyperlink };
}
