import type { AuditRule, RuleMetadata } from '../audit-rule.js';
import { missingAnalytics } from './analytics.js';
import { missingAnchor } from './anchors.js';
import { canonicalBroken, canonicalExternal, canonicalRedirect, multipleCanonicals } from './canonical.js';
import { invalidMailto, invalidTel } from './contact-links.js';
import { duplicateContent, missingH1, multipleH1, multipleTitles, noindex, thinContent } from './content.js';
import { hreflangInvalid, hreflangNoReturn } from './hreflang.js';
import { genericLinkText, internalNofollow, linkToRedirect } from './links.js';
import { invalidJsonLd, missingAlt, mixedContent, scriptError, uselessAlt } from './markup.js';
import {
  duplicateDescription,
  duplicateTitle,
  longDescription,
  longTitle,
  missingDescription,
  missingTitle,
} from './page-metadata.js';
import { redirectChain } from './redirect-chain.js';
import { certificateExpiring, largeImage, unreadableDocument } from './responses.js';
import { sitemapBroken, sitemapNoindex, sitemapRedirect } from './sitemap-entries.js';

/**
 * Every audit rule. The issues of one page or URL appear in issues.csv in this order.
 *
 * To add a rule, define it in this directory and list it here. Add its code to `ISSUES` in model/issue.ts, and its row
 * to the issue table in docs/audit.md; test/audit/rules/index.test.ts compares all three.
 */
export const AUDIT_RULES: readonly AuditRule[] = [
  missingAnchor,
  missingTitle,
  duplicateTitle,
  longTitle,
  missingDescription,
  duplicateDescription,
  longDescription,
  missingAlt,
  uselessAlt,
  mixedContent,
  redirectChain,
  sitemapBroken,
  sitemapRedirect,
  sitemapNoindex,
  missingAnalytics,
  canonicalBroken,
  canonicalRedirect,
  canonicalExternal,
  multipleCanonicals,
  hreflangInvalid,
  hreflangNoReturn,
  missingH1,
  multipleH1,
  multipleTitles,
  thinContent,
  duplicateContent,
  invalidJsonLd,
  noindex,
  scriptError,
  linkToRedirect,
  internalNofollow,
  genericLinkText,
  invalidMailto,
  invalidTel,
  largeImage,
  certificateExpiring,
  unreadableDocument,
];

const RULES_BY_CODE = new Map<string, RuleMetadata>(AUDIT_RULES.map((rule) => [rule.code, rule]));

/**
 * Returns the severity and the explanations of the rule that reports `code`.
 * @throws RangeError if no rule has that code.
 */
export function getAuditRule(code: string): RuleMetadata {
  const rule = RULES_BY_CODE.get(code);
  if (!rule) throw new RangeError(`No audit rule has the code "${code}".`);
  return rule;
}
