import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { readlink, rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { canUseSandbox, getBrowserEnvironment, LAUNCH_TIMEOUT_MS, RENDERER_ARGUMENTS } from './browser-launcher.js';
import { DevToolsConnection } from './devtools-connection.js';
import { raceTimeout } from './race-timeout.js';

/** What a browser that no user sees does not need. Playwright passes the like for a login. */
const AUTOMATION_ARGUMENTS = [
  '--headless',
  '--remote-debugging-pipe',
  '--no-startup-window',
  '--no-first-run',
  '--no-default-browser-check',
  '--no-service-autorun',
  '--animation-duration-scale=0',
  '--disable-back-forward-cache',
  '--disable-background-networking',
  '--disable-background-timer-throttling',
  '--disable-backgrounding-occluded-windows',
  '--disable-breakpad',
  '--disable-component-extensions-with-background-pages',
  '--disable-component-update',
  '--disable-default-apps',
  '--disable-dev-shm-usage',
  '--disable-extensions',
  '--disable-field-trial-config',
  '--disable-hang-monitor',
  '--disable-infobars',
  '--disable-ipc-flooding-protection',
  '--disable-renderer-backgrounding',
  '--disable-search-engine-choice-screen',
  '--disable-stack-profiler',
  '--disable-sync',
  '--hide-scrollbars',
  '--metrics-recording-only',
  '--mute-audio',
  '--password-store=basic',
  '--use-mock-keychain',
  '--window-size=100,100',
  // Compiled scripts stay in the memory of a tab, and nothing would read them from the profile.
  '--v8-cache-options=none',
  // Without these, the browser starts another copy of itself on Windows, which does not have the pipes.
  '--do-not-de-elevate',
  '--edge-skip-compat-layer-relaunch',
  // A headless browser has no mouse, and pages would show their touch layout.
  '--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4',
];

/** Runs the browser, and then deletes its profile even if this process has been killed. `$0` is that directory. */
const SUPERVISOR_SCRIPT = '"$@"; rm -rf -- "$0"';
const HAS_POSIX_SHELL = process.platform !== 'win32';
const MAX_ERROR_OUTPUT_LENGTH = 8192;
const EXIT_TIMEOUT_MS = 5000;

/** A headless browser without network access. It exits when its pipe closes, so it cannot outlive this process. */
export class BrowserProcess {
  readonly connection: DevToolsConnection;
  readonly #child: ChildProcess;
  readonly #profileDirectory = mkdtempSync(join(tmpdir(), 'linkledger-browser-'));
  readonly #exited: Promise<unknown>;
  #errorOutput = '';
  #closed: Promise<void> | undefined;

  constructor(executablePath: string) {
    const args = [...AUTOMATION_ARGUMENTS, ...RENDERER_ARGUMENTS, `--user-data-dir=${this.#profileDirectory}`];
    if (!canUseSandbox()) args.push('--no-sandbox');
    if (HAS_POSIX_SHELL) args.unshift('-c', SUPERVISOR_SCRIPT, this.#profileDirectory, executablePath);
    const child = spawn(HAS_POSIX_SHELL ? '/bin/sh' : executablePath, args, {
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
      env: getBrowserEnvironment(),
      // In a process group of its own, Ctrl-C does not reach it, and one signal ends all of its processes.
      detached: HAS_POSIX_SHELL,
    });
    this.#child = child;
    this.connection = new DevToolsConnection(child.stdio[3] as Writable, child.stdio[4] as Readable);
    child.stderr?.on('data', (chunk) => {
      this.#errorOutput = (this.#errorOutput + chunk).slice(-MAX_ERROR_OUTPUT_LENGTH);
    });
    this.#exited = new Promise((resolve) => child.once('exit', resolve).on('error', resolve));
    void this.#exited.then(() => this.connection.close());
  }

  /** Resolves when the browser accepts commands. Otherwise it closes the browser, and rejects with the cause. */
  async waitUntilReady(): Promise<void> {
    const request = this.connection.browserSession.send('Browser.getVersion').catch(() => false);
    const version = await raceTimeout(request, LAUNCH_TIMEOUT_MS);
    if (version) return;
    await this.close();
    if (version === undefined) throw new Error(`it did not respond within ${LAUNCH_TIMEOUT_MS} ms`);
    if (/sandbox/i.test(this.#errorOutput)) throw new Error('its sandbox is unavailable');
    throw new Error(this.#errorOutput.trim().split('\n').at(-1) || 'it exited');
  }

  /** Kills the browser and deletes its profile. An orderly shutdown would only spend time on saving that profile. */
  close(): Promise<void> {
    this.#closed ??= this.#killAndDeleteProfile().catch(() => {});
    return this.#closed;
  }

  async #killAndDeleteProfile(): Promise<void> {
    const { pid, exitCode, signalCode, stdio } = this.#child;
    // On Linux and macOS the profile links to a socket in another temporary directory.
    const socketPath = await readlink(join(this.#profileDirectory, 'SingletonSocket')).catch(() => undefined);
    this.connection.close();
    if (pid !== undefined && exitCode === null && signalCode === null) killProcess(HAS_POSIX_SHELL ? -pid : pid);
    await raceTimeout(this.#exited, EXIT_TIMEOUT_MS);
    for (const stream of stdio) stream?.destroy();
    await rm(this.#profileDirectory, { recursive: true, force: true, maxRetries: 5 });
    if (!socketPath) return;
    const socketDirectory = dirname(socketPath);
    for (const name of ['SingletonSocket', 'SingletonCookie']) await rm(join(socketDirectory, name), { force: true });
    await rmdir(socketDirectory);
  }
}

function killProcess(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has already exited.
  }
}
