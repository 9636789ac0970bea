import type { MarkupScanner, MarkupVisitor } from './markup-scanner.js';
import type { Name } from './names.js';

/** Longer than the loading message of a script shell or the notice of a script challenge. */
export const MAX_NOTICE_LENGTH = 200;
/** A page with more main text than this is content, whichever forms it also has. */
const MAX_INTERSTITIAL_TEXT_LENGTH = 2000;

const RAW_TEXT_TAG = /^(?:script|style|title|textarea|iframe|noembed|noframes)$/;
const EMBEDDED_CONTENT_TAG = /^(?:img|svg|canvas|video|audio|object|embed|iframe|frame|input|button|select|textarea)$/;
const PERIPHERAL_TAG = /^(?:nav|header|footer|aside|dialog)$/;
const PERIPHERAL_NAME = /(?:^|\s)(?:modal|popup|dropdown|sidebar|widget|navbar|nav|menu|header|footer)(?:[\s_-]|$)/i;
const CONTROL_TAG = /^(?:a|button|label|select)$/;
const MOUNT_ID = /(?:^|[-_])(?:root|app|application|main|mount|next|nuxt|gatsby|svelte|load(?:er|ing)|splash)$/i;
const EXECUTABLE_TYPE = /^$|^module$|(?:java|ecma)script/;
const NON_TEXT_INPUT = /^(?:hidden|checkbox|radio|submit|button|image|reset|search)$/;
const SETS_COOKIE = /\bdocument\s*(?:\.\s*cookie|\[["']cookie["']\])\s*=(?!=)/;
const NAVIGATES = /\blocation\s*(?:\.\s*(?:reload|replace|assign)\s*\(|(?:\.\s*href\s*)?=(?!=))/;
const CONSENT_WORD = /cookie|consent|gdpr|dsgvo|rgpd|куки|クッキー|쿠키/i;

/** Counts the text, links, scripts and form fields of a page, and stops the scan once the page is clearly a content page. */
export class StructureCollector implements MarkupVisitor {
  /** The scan was stopped, so the counts are lower bounds. */
  isStopped = false;
  textLength = 0;
  /** Excludes the text of links, form controls and peripheral elements such as `nav` and `footer`. */
  mainTextLength = 0;
  linkCount = 0;
  /** Links and images outside peripheral elements. */
  mainItemCount = 0;
  hasEmbeddedContent = false;
  hasHeading = false;
  hasScript = false;
  /** It has a refresh, a style sheet or an element with attributes, any of which may make it show something. */
  hasActiveMarkup = false;
  /** It has an element of the kind that a client-side framework renders into. */
  hasMountPoint = false;
  /** There is text or embedded content before the mount point, or there is no mount point. */
  hasStaticContent = false;
  setsCookie = false;
  navigates = false;
  passwordFieldCount = 0;
  mainPasswordFieldCount = 0;
  mainTextFieldCount = 0;
  hasButton = false;
  mentionsConsent = false;
  /** The label of the first submit button after a password field. */
  submitLabel = '';

  private rawTextTag = '';
  private isInExecutableScript = false;
  private controlTag = '';
  private peripheralTag = '';
  private peripheralDepth = 0;

  /** Unless `readsForms`, the scan stops as soon as the page is neither empty nor a script shell. */
  constructor(private readonly readsForms: boolean) {}

  onOpenTag(name: Name, scanner: MarkupScanner): void {
    this.hasActiveMarkup ||= isActiveTag(name, scanner);
    if (scanner.templateDepth > 0 || scanner.isInNoscript) return;
    if (name === 'meta' || name === 'link') return;
    const tag = name || scanner.getRawText().toLowerCase();
    if (RAW_TEXT_TAG.test(tag) && scanner.svgDepth === 0) this.rawTextTag = tag;
    if (tag === 'script') {
      this.isInExecutableScript = EXECUTABLE_TYPE.test(scanner.getKeyword('type'));
      this.hasScript ||= this.isInExecutableScript;
    } else if (tag === 'h1') this.hasHeading = true;
    else if (tag === 'a' && isContentLink(scanner.getAttribute('href'), scanner)) this.linkCount++;
    else if (EMBEDDED_CONTENT_TAG.test(tag)) {
      this.hasEmbeddedContent = true;
      this.hasStaticContent ||= !this.hasMountPoint;
    } else this.hasMountPoint ||= tag.includes('-') || MOUNT_ID.test(scanner.getKeyword('id'));

    if (this.readsForms) this.readLayoutAndForms(tag, scanner);
    else if (this.linkCount > 0) this.stop(scanner);
  }

  onCloseTag(name: Name, scanner: MarkupScanner): void {
    if (scanner.templateDepth > 0 || scanner.isInNoscript) return;
    const tag = name || scanner.getRawText().toLowerCase();
    if (tag === this.rawTextTag) this.rawTextTag = '';
    if (tag === this.controlTag) this.controlTag = '';
    if (tag === this.peripheralTag && --this.peripheralDepth === 0) this.peripheralTag = '';
  }

  onText(scanner: MarkupScanner): void {
    if (scanner.templateDepth > 0 || scanner.isInNoscript || scanner.svgDepth > 0) return;
    if (this.rawTextTag === 'script' && this.isInExecutableScript) {
      const code = scanner.getRawText();
      this.setsCookie ||= code.includes('cookie') && SETS_COOKIE.test(code);
      this.navigates ||= code.includes('location') && NAVIGATES.test(code);
    }
    const text = this.rawTextTag === '' ? scanner.getDecodedText().trim() : '';
    if (text === '') return;
    const { length } = text.slice(0, 4 * MAX_INTERSTITIAL_TEXT_LENGTH).replace(/\s+/g, ' ');
    this.textLength += length;
    this.hasStaticContent ||= !this.hasMountPoint;
    if (!this.readsForms) {
      if (this.textLength > MAX_NOTICE_LENGTH) this.stop(scanner);
      return;
    }
    this.mentionsConsent ||= this.peripheralTag === '' && CONSENT_WORD.test(text);
    if (this.controlTag === 'button' && this.passwordFieldCount > 0) this.submitLabel ||= text;
    if (this.controlTag === '' && this.peripheralTag === '') this.mainTextLength += length;
    if (this.mainTextLength > MAX_INTERSTITIAL_TEXT_LENGTH) this.stop(scanner);
  }

  private readLayoutAndForms(tag: string, scanner: MarkupScanner): void {
    if (tag === this.peripheralTag) this.peripheralDepth++;
    else if (this.peripheralTag === '' && isPeripheral(tag, scanner)) {
      this.peripheralTag = tag;
      this.peripheralDepth = 1;
    }
    const isMain = this.peripheralTag === '';
    if (CONTROL_TAG.test(tag)) this.controlTag = tag;
    if (isMain && (tag === 'a' || tag === 'img')) this.mainItemCount++;
    const type = tag === 'input' ? scanner.getKeyword('type') : undefined;
    this.hasButton ||= tag === 'button' || type === 'submit';
    if (type === 'submit' && this.passwordFieldCount > 0) this.submitLabel ||= scanner.getAttribute('value') ?? '';
    if (type === undefined || NON_TEXT_INPUT.test(type)) return;
    if (type === 'password') this.passwordFieldCount++;
    if (isMain && type === 'password') this.mainPasswordFieldCount++;
    else if (isMain) this.mainTextFieldCount++;
  }

  private stop(scanner: MarkupScanner): void {
    this.isStopped = true;
    scanner.stop();
  }
}

/** Returns true if the current link, with this `href`, is rendered when scripts run and is not only a fragment. */
export function isContentLink(href: string | undefined, scanner: MarkupScanner): boolean {
  return href !== undefined && scanner.templateDepth === 0 && !scanner.isInNoscript && /^\s*[^\s#]/.test(href);
}

function isActiveTag(name: Name, scanner: MarkupScanner): boolean {
  if (name === 'meta') return scanner.getKeyword('http-equiv') === 'refresh';
  return name === 'style' || (name !== 'html' && scanner.attributeCount > 0);
}

/** Returns true if the element contains navigation, a sidebar or a dialog, as opposed to main content. */
function isPeripheral(tag: string, scanner: MarkupScanner): boolean {
  if (tag !== 'div' && tag !== 'section' && tag !== 'ul') return PERIPHERAL_TAG.test(tag);
  return (
    PERIPHERAL_NAME.test(`${scanner.getKeyword('id')} ${scanner.getKeyword('class')}`) ||
    /^(?:navigation|banner|contentinfo|complementary|dialog)$/.test(scanner.getKeyword('role'))
  );
}
