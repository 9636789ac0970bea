import { percentDecode } from '../../util/url.js';

/** `10-12` (rustdoc), `L10-L12` and `L10C2-L12C8` (GitHub), `L10-12` (GitLab), `lines-10:12` (Bitbucket). */
const LINE_RANGE = /^((?:L|lines?-)?\d+)(?:C\d+)?(?:[-:]L?\d+(?:C\d+)?)?$/;

/** Returns the element ids that `fragment` (without its `#`) may refer to, or undefined if it needs no element. */
export function getAnchorCandidates(fragment: string): string[] | undefined {
  // `:~:` starts a text directive, which selects text to highlight.
  const rawId = fragment.split(':~:', 1)[0] ?? '';
  const decoded = percentDecode(rawId);
  if (/^(?:top)?$/i.test(decoded) || isScriptState(rawId)) return undefined;
  // Browsers escape these characters before the first lookup.
  const escaped = rawId.toWellFormed().replace(/[^!-~]+|["<>`]/g, encodeURIComponent);
  return [...new Set([rawId, decoded, escaped])];
}

/** Returns the ids that the scripts of code hosts and documentation generators scroll to for `rawFragment`. */
export function getScriptResolvedIds(rawFragment: string): string[] {
  const fragment = percentDecode(rawFragment.split(':~:', 1)[0] ?? '');
  // GitHub, GitLab and Gitea prefix the ids in rendered Markdown.
  const ids = [`user-content-${fragment}`, `user-content-${fragment.toLowerCase()}`];
  const firstLineId = LINE_RANGE.exec(fragment)?.[1];
  return firstLineId ? [...ids, firstLineId] : ids;
}

/** Routes (`#/inbox`, `#!/inbox`), settings (`#page=3`) and Elementor's actions are read by a script or a viewer. */
function isScriptState(fragment: string): boolean {
  return /^(?:[/!?]|[\w.-]+=|elementor-action(?::|%3A))/.test(fragment);
}
