import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { Browser } from 'playwright-core';
import { UsageError } from '../util/errors.js';

export interface LaunchOptions {
  /** The result of `findBrowser`. */
  executablePath: string;
  /**
   * - `renderer`: headless and without network access. Only a request that the caller intercepts gets a response.
   * - `window`: visible, with the system's network access, for a user to operate.
   */
  mode: 'renderer' | 'window';
}

/** Completes a message that reports the lack of a browser. */
export const BROWSER_HINT = 'Install Chrome, Edge or Chromium, or name its executable with --browser.';

/** The limit for a browser to start. */
export const LAUNCH_TIMEOUT_MS = 60_000;

const COMMAND_NAMES = ['google-chrome-stable', 'google-chrome', 'microsoft-edge', 'chromium', 'chromium-browser'];
const MACOS_APPLICATIONS = ['Google Chrome', 'Microsoft Edge', 'Chromium'];
const WINDOWS_PATHS = [
  'Google/Chrome/Application/chrome.exe',
  'Microsoft/Edge/Application/msedge.exe',
  'Chromium/Application/chrome.exe',
];

/** The last `--disable-features` switch replaces Playwright's, so this repeats what is needed from that list. */
const DISABLED_FEATURES = [
  'AvoidUnnecessaryBeforeUnloadCheckSync',
  'AvoidCorsURLLoaderRestartOnRedirect',
  'HttpsUpgrades',
  'HttpsFirstBalancedModeAutoEnable',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PaintHolding',
  // These create a frame or a process for each navigation.
  'RenderDocument',
  'ProactivelySwapBrowsingInstance',
  'SpareRendererForSitePerProcess',
  // These load web pages for the toolbar of each window, even without a display.
  'InitialWebUI',
  'PreloadTopChromeWebUI',
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'WebUIReloadButton',
  'AimEnabled',
  'LensOverlay',
];

/** The switches of a browser that has no network access of its own. */
export const RENDERER_ARGUMENTS = [
  // The rule also matches IP literals, so no TCP or QUIC connection can be opened.
  '--host-resolver-rules=MAP * ~NOTFOUND',
  '--no-proxy-server',
  // WebRTC sends UDP without the resolver. The switch has two names, depending on the build.
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--disable-gpu',
  `--disable-features=${DISABLED_FEATURES}`,
];

/**
 * Returns the executable of a Chromium-based browser, or undefined if none is installed. If the variable CHROME_PATH is
 * set, it replaces the search.
 *
 * @param requestedPath The value of `--browser`: a path, or a command on the PATH.
 * @throws {UsageError} If `requestedPath` is not an executable file.
 */
export function findBrowser(requestedPath?: string, environment = process.env): string | undefined {
  if (requestedPath === undefined) return listDefaultPaths(environment).find(isExecutableFile);
  const executablePath = [requestedPath, ...listCommandPaths(requestedPath, environment)].find(isExecutableFile);
  if (!executablePath) throw new UsageError(`--browser ${requestedPath} is not an executable file.`);
  return executablePath;
}

/**
 * Loads playwright-core and starts a browser for a login, with a temporary profile. The browser exits when its control
 * pipe closes, so it cannot outlive this process.
 */
export async function launchBrowser({ executablePath, mode }: LaunchOptions): Promise<Browser> {
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath,
    headless: mode === 'renderer',
    args: mode === 'renderer' ? RENDERER_ARGUMENTS : [],
    ignoreDefaultArgs: ['--disable-popup-blocking'],
    chromiumSandbox: canUseSandbox(),
    env: getBrowserEnvironment(),
    timeout: LAUNCH_TIMEOUT_MS,
    // The caller commits its work before it exits on a signal.
    handleSIGINT: false,
    handleSIGTERM: false,
    handleSIGHUP: false,
  });
}

/** Returns false for root, as which Chromium refuses to start its sandbox. */
export function canUseSandbox(): boolean {
  return process.getuid?.() !== 0;
}

/** Returns the variables of this process without linkledger's own, which may hold secrets. */
export function getBrowserEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('LINKLEDGER_')));
}

function listDefaultPaths(environment: NodeJS.ProcessEnv): string[] {
  if (environment.CHROME_PATH) return [environment.CHROME_PATH];
  if (process.platform === 'win32') {
    const roots = ['LOCALAPPDATA', 'PROGRAMFILES', 'PROGRAMFILES(X86)'].flatMap((name) => environment[name] ?? []);
    return WINDOWS_PATHS.flatMap((path) => roots.map((root) => join(root, path)));
  }
  const applicationRoots = process.platform === 'darwin' ? ['/Applications', join(homedir(), 'Applications')] : [];
  return [
    ...MACOS_APPLICATIONS.flatMap((name) =>
      applicationRoots.map((root) => join(root, `${name}.app/Contents/MacOS/${name}`)),
    ),
    ...COMMAND_NAMES.flatMap((name) => listCommandPaths(name, environment)),
  ];
}

function listCommandPaths(commandName: string, { PATH = '' }: NodeJS.ProcessEnv): string[] {
  return PATH.split(delimiter)
    .filter(Boolean)
    .map((directory) => join(directory, commandName));
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
