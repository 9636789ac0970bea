import { decodeAs } from '../encoding.js';
import type { ExtractedReferences, LinkKind } from '../reference.js';

/** The members whose value is a URL. `scope` and `id` look like URLs, but are never fetched. */
const LINK_KIND_BY_MEMBER = new Map<string, LinkKind>([
  ['src', 'resource'],
  ['start_url', 'navigation'],
  ['url', 'navigation'],
  ['action', 'submission'],
]);

/** Build tools also write files named `manifest.json`, in which `src` is not a URL. They lack these members. */
const WEB_MANIFEST_MEMBER = /"(?:icons|start_url|short_name|display|shortcuts|screenshots)"\s*:/;

/** Extracts the icons, screenshots, shortcuts and start URL of a web manifest. */
export function extractFromWebManifest(bytes: Buffer): ExtractedReferences {
  const text = decodeAs(bytes, 'UTF-8');
  return (WEB_MANIFEST_MEMBER.test(text) && parseMembers(text)) || { references: [], textFragments: [text] };
}

/** Returns undefined if `json` is invalid. */
function parseMembers(json: string): ExtractedReferences | undefined {
  const extracted: ExtractedReferences = { references: [], textFragments: [] };
  try {
    JSON.parse(json, (member, value: unknown) => {
      if (typeof value !== 'string') return value;
      const kind = LINK_KIND_BY_MEMBER.get(member);
      // The URL of a protocol handler is a template, with the placeholder `%s`.
      if (kind && !value.includes('%s')) {
        const destination = kind === 'resource' ? 'image' : undefined;
        extracted.references.push({ rawUrl: value, element: 'manifest', text: '', kind, destination });
      } else extracted.textFragments.push(value);
      return value;
    });
  } catch {
    return undefined;
  }
  return extracted;
}
