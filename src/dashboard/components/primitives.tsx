import type { ComponentChildren } from 'preact';
import { formatNumber } from '../../util/format.js';
import { formatLabel } from '../labels.js';
import { findDistinctIndex } from '../url-difference.js';
import { Icon } from './icon.js';

interface FilterChipProps {
  href: string;
  label: string;
  count: number;
  isActive: boolean;
  tone?: string | undefined;
  tooltip?: string;
}

interface UrlTextProps {
  url: string;
  /** Its origin is omitted from `url`. */
  siteUrl?: string | undefined;
  /** The rows that are displayed with this one. */
  siblings?: readonly { url: string }[] | undefined;
}

/** A shorter prefix fits in the `min-width` of `.url-prefix`. */
const MIN_ELIDED_LENGTH = 12;

/** A verdict, change kind or job state, in the colour that the style sheet assigns to `value`. */
export function Badge({ value }: { value: string }) {
  return (
    <span class="badge" data-tone={value}>
      {formatLabel(value)}
    </span>
  );
}

/**
 * A URL with its host dimmed, because the path distinguishes rows. If it does not fit, the prefix that it shares with
 * one of `siblings` is elided first, so that the part that differs stays visible.
 */
export function UrlText({ url, siteUrl, siblings = [] }: UrlTextProps) {
  const [, scheme = '', host = '', path = url] = /^(https?:\/\/)([^/]*)(.*)$/s.exec(url) ?? [];
  const isSameOrigin = host !== '' && siteUrl?.startsWith(`${scheme}${host}/`);
  const pathIndex = url.length - path.length;
  const startIndex = isSameOrigin ? pathIndex : scheme === 'https://' ? scheme.length : 0;
  const distinctIndex = findDistinctIndex(url, siblings);
  const splitIndex = distinctIndex - startIndex < MIN_ELIDED_LENGTH ? startIndex : distinctIndex;
  const renderPart = (name: string, start: number, end: number) => (
    <span class={name}>
      {start < pathIndex && (
        <span class={path.length > 1 ? 'muted' : ''}>{url.slice(start, Math.min(end, pathIndex))}</span>
      )}
      {url.slice(Math.max(start, pathIndex), end)}
    </span>
  );
  return (
    <span class="url-text" title={url}>
      {splitIndex > startIndex && renderPart('url-prefix', startIndex, splitIndex)}
      {url ? renderPart('url-suffix', splitIndex, url.length) : <span class="muted">(empty)</span>}
    </span>
  );
}

/** The only component that turns untrusted text into a link. Any scheme but http and https is rendered as text. */
export function ExternalLink({ url, text = url }: { url: string; text?: string }) {
  if (!/^https?:\/\//i.test(url)) return <span>{text}</span>;
  return (
    <a href={url} target="_blank" rel="noopener noreferrer">
      {text}
      <Icon name="open" />
    </a>
  );
}

/** Text that its table cell may truncate, with the full text as a tooltip. */
export function TruncatedText({ text }: { text: string }) {
  return <span title={text}>{text}</span>;
}

/** A link that applies a filter, with the count of matching rows. */
export function FilterChip({ href, label, count, isActive, tone, tooltip }: FilterChipProps) {
  return (
    <a class="chip" href={href} data-tone={tone} aria-current={isActive} title={tooltip}>
      {label} <b>{formatNumber(count)}</b>
    </a>
  );
}

/** A warning, or with the tone `broken` an error. */
export function Notice({ tone = 'suspect', children }: { tone?: string; children: ComponentChildren }) {
  return (
    <div class="notice" data-tone={tone} role={tone === 'broken' ? 'alert' : 'status'}>
      <Icon name="warning" />
      <div>{children}</div>
    </div>
  );
}

/** The placeholder of a view or table that has no content. */
export function EmptyState({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty-state">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** The placeholder of a view that needs a finished run. `step` is the start of the sentence. */
export function UnfinishedState({ step }: { step: string }) {
  return <EmptyState title="Not yet">{step} when the run finishes.</EmptyState>;
}
