/** Returns the value of `promise`, or undefined after `timeoutMs`. */
export async function raceTimeout<Value>(promise: Promise<Value>, timeoutMs: number): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), Math.max(timeoutMs, 0)).unref();
  });
  return Promise.race([promise, timeout]).finally(() => clearTimeout(timer));
}
