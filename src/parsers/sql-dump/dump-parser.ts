import { copyString } from '../text.js';
import { decodeIdentifier, decodeLiteral, type ValueSyntax } from './literals.js';
import { SqlTokenizer } from './tokenizer.js';

/** The table of a row. Its names are in lower case. */
export interface DumpTable {
  /** Without a schema. It is `''` for a string in a statement other than INSERT and COPY. */
  readonly name: string;
  /** Empty if neither the statement nor an earlier CREATE TABLE names them. */
  readonly columns: readonly string[];
}

/** One row of a dump. A value is decoded only when it is requested. */
export class DumpRow {
  readonly table: DumpTable;
  readonly #literals: readonly string[];
  readonly #syntax: ValueSyntax;

  constructor(table: DumpTable, literals: readonly string[], syntax: ValueSyntax) {
    this.table = table;
    this.#literals = literals;
    this.#syntax = syntax;
  }

  get valueCount(): number {
    return this.#literals.length;
  }

  /** Returns the text of the value at `index`; `''` for NULL and for an index outside the row. */
  getValue(index: number): string {
    return decodeLiteral(this.#literals[index] ?? '', this.#syntax);
  }

  /** Returns the text of the value in `column`; `''` for NULL and for an unknown column. */
  getColumnValue(column: string): string {
    return this.getValue(this.table.columns.indexOf(column));
  }
}

const UNKNOWN_TABLE: DumpTable = { name: '', columns: [] };
/** Enough for the CREATE TABLE of a table with thousands of columns. */
const MAX_STATEMENT_TOKENS = 65_536;
const COMMENT = /^(?:--|#.|\/\*|\\)/s;
const STRING_LITERAL = /^[ex]?'/i;
const TABLE_CONSTRAINT = /^(?:primary|unique|key|index|constraint|fulltext|spatial|foreign|check)$/i;
/** mysqldump, mariadb-dump and pg_dump write the second comment if, and only if, they wrote the first and succeeded. */
const OPENING_COMMENT = /^-- (?:(?:MySQL|MariaDB) dump \d|PostgreSQL database dump\s*$)/;
const CLOSING_COMMENT = /^-- (?:Dump completed(?: on (.+))?|PostgreSQL database dump complete)/;
const STANDARD_STRINGS_SIGN = /^(?:-- .*PostgreSQL.* dump|standard_conforming_strings$|PRAGMA$)/;

/** Parses a MySQL, MariaDB or PostgreSQL text dump into rows. It holds one row at a time. */
export class DumpParser {
  /** The name of every table that the dump creates or fills. */
  readonly tableNames = new Set<string>();
  /** The time in mysqldump's closing comment, in the time zone of the machine that ran it. */
  completionTime: string | undefined;
  readonly #onRow: (row: DumpRow) => void;
  readonly #tokenizer = new SqlTokenizer();
  readonly #columnsByTable = new Map<string, string[]>();
  #state: 'statement' | 'values' | 'copy' = 'statement';
  /** The tokens of the current statement, before any VALUES. */
  #tokens: string[] = [];
  #table = UNKNOWN_TABLE;
  #literals: string[] = [];
  /** The current value. Of an expression such as `_binary 'a'` or `'a'::text`, it is the string. */
  #literal = '';
  #depth = 0;
  #expectsClosingComment = false;
  #retryLength = 0;

  constructor(onRow: (row: DumpRow) => void) {
    this.#onRow = onRow;
  }

  /** The length of the token or `COPY` line that is still incomplete. */
  get pendingLength(): number {
    return this.#tokenizer.pendingLength;
  }

  write(chunk: string): void {
    this.#tokenizer.append(chunk);
    if (this.pendingLength < this.#retryLength) return;
    this.#parsePendingText();
    // An incomplete token is scanned again from its start, so doubling the wait keeps the total time linear.
    this.#retryLength = this.pendingLength * 2;
  }

  /** Parses the remaining text. Returns false if the dump is truncated. */
  end(): boolean {
    this.#tokenizer.end();
    this.#parsePendingText();
    const isBetweenStatements = this.#state === 'statement' && this.#tokens.length === 0;
    return isBetweenStatements && this.pendingLength === 0 && !this.#expectsClosingComment;
  }

  get #syntax(): ValueSyntax {
    return this.#tokenizer.hasBackslashEscapes ? 'mysql' : 'standard';
  }

  #parsePendingText(): void {
    for (;;) {
      const text = this.#state === 'copy' ? this.#tokenizer.readLine() : this.#tokenizer.readToken();
      if (text === undefined) return;
      if (this.#state === 'values') this.#addValuesToken(text);
      else if (this.#state === 'statement') this.#addStatementToken(text);
      else if (text === '\\.') this.#state = 'statement';
      else if (text !== '') this.#onRow(new DumpRow(this.#table, text.split('\t'), 'copy'));
    }
  }

  #addStatementToken(token: string): void {
    if (STANDARD_STRINGS_SIGN.test(token)) this.#tokenizer.hasBackslashEscapes = false;
    // A warning that was redirected into the dump has no semicolon, and must not hide the statement after it.
    if (/^(?:INSERT|COPY|CREATE)$/.test(token)) this.#tokens = [];
    if (COMMENT.test(token)) this.#readComment(token);
    else if (token === ';') this.#endStatement();
    else if (/^values?$/i.test(token) && this.#isInsertHead()) this.#beginRows('values', /^into$/i);
    else if (STRING_LITERAL.test(token)) this.#onRow(new DumpRow(UNKNOWN_TABLE, [token], this.#syntax));
    else if (this.#tokens.length < MAX_STATEMENT_TOKENS) this.#tokens.push(token);
  }

  #readComment(comment: string): void {
    const closingMatch = CLOSING_COMMENT.exec(comment);
    if (closingMatch?.[1]) this.completionTime = copyString(closingMatch[1]);
    if (closingMatch || OPENING_COMMENT.test(comment)) this.#expectsClosingComment = !closingMatch;
  }

  /** A column may be named `value`, so the keyword counts only outside parentheses. */
  #isInsertHead(): boolean {
    const tokens = this.#tokens;
    return /^(?:insert|replace)$/i.test(tokens[0] ?? '') && tokens.includes('(') === tokens.includes(')');
  }

  #endStatement(): void {
    const tokens = this.#tokens;
    const head = tokens.slice(0, 4).join(' ');
    if (/^copy /i.test(head) && tokens.some((token) => /^stdin$/i.test(token))) this.#beginRows('copy', /^copy$/i);
    else if (/^create (?:\w+ ){0,2}table\b/i.test(head)) {
      const { name, columns } = parseTable(tokens, /^table$/i);
      this.tableNames.add(name);
      this.#columnsByTable.set(name, columns);
    }
    this.#tokens = [];
  }

  #beginRows(state: 'values' | 'copy', keyword: RegExp): void {
    const { name, columns } = parseTable(this.#tokens, keyword);
    this.tableNames.add(name);
    this.#table = { name, columns: columns.length > 0 ? columns : (this.#columnsByTable.get(name) ?? []) };
    this.#tokens = [];
    this.#state = state;
  }

  #addValuesToken(token: string): void {
    if (token === '(') this.#depth++;
    else if (this.#depth === 0) this.#state = token === ';' ? 'statement' : 'values';
    else if (this.#depth === 1 && (token === ',' || token === ')')) this.#endValue(token === ')');
    else if (token === ')') this.#depth--;
    else if (this.#literal === '' || (isQuoted(token) && !isQuoted(this.#literal))) this.#literal = token;
  }

  #endValue(endsRow: boolean): void {
    this.#literals.push(this.#literal);
    this.#literal = '';
    if (!endsRow) return;
    this.#onRow(new DumpRow(this.#table, this.#literals, this.#syntax));
    this.#literals = [];
    this.#depth = 0;
  }
}

/** Returns true for a string or a hexadecimal literal. */
function isQuoted(token: string): boolean {
  return token.endsWith("'") || token.endsWith('"') || token.startsWith('0x');
}

/** Parses the `schema.name (column definition, …)` that follows `keyword` in a statement's `tokens`. */
function parseTable(tokens: readonly string[], keyword: RegExp): { name: string; columns: string[] } {
  let index = tokens.findIndex((token) => keyword.test(token)) + 1;
  while (/^(?:if|not|exists|insert|replace|ignore)$/i.test(tokens[index] ?? '')) index++;
  while (tokens[index + 1] === '.') index += 2;
  const name = copyString(decodeIdentifier(tokens[index] ?? ''));
  const columns: string[] = [];
  for (let depth = 0; tokens[++index] === '(' || (depth > 0 && index < tokens.length); ) {
    const [token, next = ''] = [tokens[index], tokens[index + 1]];
    depth += Number(token === '(') - Number(token === ')');
    const startsItem = depth === 1 && (token === '(' || token === ',');
    // PostgreSQL does not quote a column named `key`, and MySQL always does.
    const isConstraint = TABLE_CONSTRAINT.test(next) && next !== next.toLowerCase();
    if (startsItem && !isConstraint) columns.push(copyString(decodeIdentifier(next)));
  }
  return { name, columns };
}
