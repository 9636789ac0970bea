import type { Destination } from '../../model/page.js';
import type { LinkKind } from '../reference.js';
import type { MarkupScanner } from './markup-scanner.js';
import type { Name } from './names.js';

/**
 * How an attribute value refers to files: as one URL of a `LinkKind`, as a `srcset`, as CSS, or as `text` that may
 * contain a path. Undefined if it does not.
 */
export type AttributeRole = LinkKind | 'srcset' | 'css' | 'text' | undefined;

const TAG_WITH_SRC = /^(?:amp-img|audio|embed|frame|iframe|image|img|script|source|track|video)$/;
const SOCIAL_MEDIA_PROPERTY =
  /^(?:og:(?:image|video|audio)(?::(?:secure_)?url)?|twitter:(?:image(?::src)?|player)|msapplication-\w*(?:image|logo))$/;

/** Relations whose URL is a POST-only endpoint or the identifier of a vocabulary. */
const UNFETCHED_RELATION =
  /(?:^|\s)(?:pingback|webmention|hub|micropub|profile|\S+_endpoint|schema\.\S+|openid\S*)(?:\s|$)/;
const RESOURCE_RELATION = /stylesheet|icon|preload|prefetch|manifest|compression-dictionary/;
/** A `script` of another type is a data block, such as an HTML template. */
const SCRIPT_TYPE = /^(?:|module|.*(?:java|ecma|j)script.*)$/;
const CONNECTION_HINT = /^(?:(?:preconnect|dns-prefetch)\s*)+$/;

/** Returns the role of `attribute` on the current tag of `scanner`. */
export function getAttributeRole(tag: Name, attribute: Name, scanner: MarkupScanner): AttributeRole {
  switch (attribute) {
    case 'href':
    case 'xlink:href':
      return getHrefRole(tag, scanner);
    case 'src':
      return TAG_WITH_SRC.test(tag) || (tag === 'input' && scanner.getKeyword('type') === 'image')
        ? 'resource'
        : 'text';
    case 'srcset':
    case 'imagesrcset':
    case 'data-srcset':
    case 'data-lazy-srcset':
      return 'srcset';
    case 'style':
      return 'css';
    case 'clip-path':
    case 'cursor':
    case 'fill':
    case 'filter':
    case 'marker-end':
    case 'marker-mid':
    case 'marker-start':
    case 'mask':
    case 'stroke':
      return scanner.svgDepth > 0 ? 'css' : 'text';
    case 'poster':
      return tag === 'video' ? 'resource' : 'text';
    case 'data':
      // A plug-in resolves `data` against `codebase` by its own rules.
      return tag === 'object' && scanner.getAttribute('codebase') === undefined ? 'resource' : 'text';
    case 'background':
      return /^(?:body|table|tbody|td|tfoot|th|thead|tr)$/.test(tag) && isFileLike(scanner.getAttribute(attribute))
        ? 'resource'
        : 'text';
    case 'action':
      return tag === 'form' ? getActionRole(scanner.getAttribute(attribute), scanner.getKeyword('method')) : 'text';
    case 'formaction':
      // Without `formmethod`, a button uses the method of its form, which may be anywhere on the page.
      return getActionRole(scanner.getAttribute(attribute), scanner.getKeyword('formmethod') || 'post');
    case 'content':
      return tag === 'meta' ? getContentRole(scanner) : 'text';
    case 'data-background':
    case 'data-background-image':
    case 'data-bg':
    case 'data-lazy':
    case 'data-lazy-src':
    case 'data-original':
    case 'data-poster':
    case 'data-src':
      return isFileLike(scanner.getAttribute(attribute)) ? 'resource' : 'text';
    case 'alt':
    case 'aria-hidden':
    case 'aria-label':
    case 'aria-labelledby':
    case 'class':
    case 'http-equiv':
    case 'id':
    case 'method':
    case 'name':
    case 'property':
    case 'rel':
    case 'role':
    case 'srcdoc':
    case 'title':
    case 'type':
      return undefined;
    default:
      return 'text';
  }
}

/** Returns the destination of the URLs in `attribute` of the current tag; undefined if any content type is valid. */
export function getDestination(tag: Name, attribute: Name, scanner: MarkupScanner): Destination | undefined {
  if (tag === 'a') return undefined;
  if (attribute === 'action' || attribute === 'formaction') return 'form';
  if (tag === 'script') return SCRIPT_TYPE.test(scanner.getKeyword('type')) ? 'script' : undefined;
  if (tag === 'link') return getLinkDestination(scanner.getKeyword('rel'), scanner.getKeyword('as'));
  return /^(?:amp-img|image|img|input)$/.test(tag) || /srcset|poster|background|bg/.test(attribute)
    ? 'image'
    : undefined;
}

/** `relation` and `as` are the lowercase parameters of a `link` element or a Link header. */
export function getLinkDestination(relation: string, as: string): Destination | undefined {
  if (relation.includes('stylesheet')) return 'style';
  if (relation.includes('icon')) return 'image';
  if (relation.includes('modulepreload')) return 'script';
  if (!relation.includes('preload')) return undefined;
  return as === 'image' || as === 'script' || as === 'style' || as === 'font' ? as : undefined;
}

/** Returns true if a browser requests the URL of a link with this lowercase `relation` without a click. */
export function isResourceRelation(relation: string): boolean {
  return RESOURCE_RELATION.test(relation.replace('dns-prefetch', ''));
}

function getHrefRole(tag: Name, scanner: MarkupScanner): AttributeRole {
  if (tag === 'a' || tag === 'area') {
    // Rails and Turbo submit such a link by script, with this method.
    const method = scanner.getKeyword('data-method') || scanner.getKeyword('data-turbo-method');
    return method && /^(?:post|put|patch|delete)$/.test(method) ? 'submission' : 'navigation';
  }
  if (tag === 'base') return undefined;
  if (tag !== 'link') return scanner.svgDepth > 0 ? 'resource' : 'text';
  const relation = scanner.getKeyword('rel');
  if (CONNECTION_HINT.test(relation)) return undefined;
  if (isResourceRelation(relation)) return 'resource';
  return UNFETCHED_RELATION.test(relation) ? 'submission' : 'navigation';
}

function getActionRole(action: string | undefined, method: string): AttributeRole {
  if (!action || method === 'dialog') return undefined;
  return method === '' || method === 'get' ? 'navigation' : 'submission';
}

function getContentRole(meta: MarkupScanner): AttributeRole {
  if (meta.getKeyword('http-equiv') === 'refresh') return undefined;
  const isSocial =
    SOCIAL_MEDIA_PROPERTY.test(meta.getKeyword('property')) || SOCIAL_MEDIA_PROPERTY.test(meta.getKeyword('name'));
  return isSocial && meta.getAttribute('content')?.trim() ? 'navigation' : 'text';
}

/** Lazy-loading attributes may also contain colours, selectors, keywords and templates such as `a_{width}.jpg`. */
function isFileLike(value = ''): boolean {
  const isLiteral = !/[{}<>|"]|^\s*(?:[#[]|url\(|\.[^./])/i.test(value);
  return (
    isLiteral &&
    /^\s*(?:https?:|\.{0,2}\/)|\.(?:a?png|avif|gif|jpe?g|svg|webp|mp[34]|webm|html?|js|css)\s*(?:[?#]|$)/i.test(value)
  );
}

/** Returns the URLs of `srcset`. In HTML's algorithm only whitespace ends a URL, so a URL may contain commas. */
export function parseSrcset(srcset: string): string[] {
  const urls: string[] = [];
  const urlPattern = /[^ \t\n\f\r,][^ \t\n\f\r]*/g;
  for (let match = urlPattern.exec(srcset); match; match = urlPattern.exec(srcset)) {
    const [rawUrl] = match;
    let end = rawUrl.length;
    while (rawUrl[end - 1] === ',') end--;
    urls.push(rawUrl.slice(0, end));
    if (end < rawUrl.length) continue;
    // Descriptors, such as `2x`, run to the next comma.
    const commaIndex = srcset.indexOf(',', urlPattern.lastIndex);
    if (commaIndex < 0) break;
    urlPattern.lastIndex = commaIndex;
  }
  return urls;
}
