import type { RequestSettings } from '../config/settings.js';
import { BROWSER_HINT, findBrowser } from '../renderer/browser-launcher.js';
import type { PageRenderer } from '../renderer/page-renderer.js';
import { UsageError } from '../util/errors.js';

/** Creates the renderer of one attempt. The caller must close it. */
export type RendererFactory = (logNotice: (message: string) => void) => PageRenderer;

/**
 * Finds the browser that `settings` selects. Returns undefined if there is none, or if `--render` is `never`.
 *
 * @throws {UsageError} If `--browser` is invalid, or `--render always` has no browser.
 */
export function prepareRenderer(
  settings: Pick<RequestSettings, 'render' | 'browser' | 'userAgent' | 'timeout'>,
): RendererFactory | undefined {
  const { render, browser, userAgent, timeout: timeoutMs } = settings;
  const executablePath = render === 'never' ? undefined : findBrowser(browser);
  if (!executablePath) {
    if (render === 'always') throw new UsageError(`--render always needs a browser. ${BROWSER_HINT}`);
    return undefined;
  }
  return (logNotice) => {
    let renderer: Promise<PageRenderer> | undefined;
    const loadRenderer = () => {
      renderer ??= import('../renderer/chromium-renderer.js').then(
        ({ ChromiumRenderer }) => new ChromiumRenderer({ executablePath, userAgent, timeoutMs, logNotice }),
      );
      return renderer;
    };
    return {
      prepare() {
        if (!renderer) void loadRenderer().then((loadedRenderer) => loadedRenderer.prepare());
      },
      render: async (request) => (await loadRenderer()).render(request),
      close: async () => (await renderer)?.close(),
    };
  };
}
