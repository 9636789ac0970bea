import { toSummaryJson } from '../model/summary.js';
import type { Notification } from './notification.js';

/** Slack and Google Chat split or reject messages of more than about 4,000 characters. */
const MAX_TEXT_LENGTH = 3500;
/** Discord rejects a `content` of more than 2,000 characters, which includes the code fence. */
const MAX_DISCORD_TEXT_LENGTH = 1990;

interface ChatService {
  /** A webhook URL belongs to the service if its host matches, or its path, which a gateway keeps. */
  host?: RegExp;
  path: RegExp;
  createPayload(notification: Notification): object;
}

const CHAT_SERVICES: ChatService[] = [
  // Discord's Slack-compatible endpoint.
  {
    path: /^\/api(?:\/v\d+)?\/webhooks\/\d+\/[^/]+\/slack\/?$/,
    createPayload: (notification) => ({ text: formatCodeBlock(notification, MAX_DISCORD_TEXT_LENGTH) }),
  },
  {
    host: /(?:^|\.)discord(?:app)?\.com$/,
    path: /^\/api(?:\/v\d+)?\/webhooks\/\d+\/[^/]+\/?$/,
    createPayload: (notification) => ({
      content: formatCodeBlock(notification, MAX_DISCORD_TEXT_LENGTH),
      allowed_mentions: { parse: [] },
    }),
  },
  // Google Chat rejects unknown fields.
  {
    host: /^chat\.googleapis\.com$/,
    path: /^\/v1\/spaces\/[^/]+\/messages$/,
    createPayload: (notification) => ({ text: formatCodeBlock(notification) }),
  },
  {
    host: /^hooks\.slack(?:-gov)?\.com$/,
    path: /^\/services\/T[A-Z\d]+\/B[A-Z\d]+\//,
    createPayload: (notification) => ({
      text: formatCodeBlock(notification).replaceAll('&', '&amp;').replaceAll('>', '&gt;'),
    }),
  },
  // A Teams connector requires `summary` to be a string.
  {
    host: /(?:^|\.)(?:webhook|outlook)\.office(?:365)?\.(?:com|us)$/,
    path: /^\/webhookb2\//,
    createPayload: createTeamsMessage,
  },
  // Teams Workflows have the same URLs as other Power Automate flows, which read the generic fields.
  {
    host: /\.(?:logic\.azure\.(?:com|us)|api\.powerplatform\.com)$/,
    path: /\/workflows\/[^/]+\/triggers\/[^/]+\/paths\/invoke\/?$/,
    createPayload: (notification) => ({ ...createTeamsMessage(notification), ...createGenericPayload(notification) }),
  },
];

/** Returns the JSON body for `notification` in the format that the service at `url` documents. */
export function formatWebhookBody({ hostname, pathname }: URL, notification: Notification): string {
  const service = CHAT_SERVICES.find(({ host, path }) => host?.test(hostname) || path.test(pathname));
  return JSON.stringify((service?.createPayload ?? createGenericPayload)(notification));
}

function createGenericPayload(notification: Notification): object {
  const { summary = null, error = null } = notification;
  return { text: formatCodeBlock(notification), error, summary: summary && toSummaryJson(summary) };
}

/** An Adaptive Card. A TextRun, unlike a TextBlock, is not parsed as Markdown, so site text cannot become a link. */
function createTeamsMessage(notification: Notification): object {
  const lines = formatPlainText(notification, MAX_TEXT_LENGTH)
    .split('\n')
    .filter(Boolean)
    .map((text) => ({ type: 'RichTextBlock', spacing: 'None', inlines: [{ type: 'TextRun', text }] }));
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    body: [{ type: 'TextBlock', text: notification.subject, weight: 'Bolder', wrap: true }, ...lines],
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

/** A code block keeps the columns, and keeps what a site wrote from becoming a mention or a link. */
function formatCodeBlock(notification: Notification, maxLength = MAX_TEXT_LENGTH): string {
  return `\`\`\`\n${formatPlainText(notification, maxLength)}\n\`\`\``;
}

function formatPlainText({ lines }: Notification, maxLength: number): string {
  const text = lines.join('\n').replaceAll('`', "'").replaceAll('<', '‹');
  // Truncation must not leave half of a surrogate pair.
  return text.length > maxLength ? `${text.slice(0, maxLength).replace(/\p{Cs}$/u, '')}…` : text;
}
