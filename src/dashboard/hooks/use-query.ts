import { useEffect, useRef, useState } from 'preact/hooks';

export interface QueryState<Value> {
  /** The latest result. It is kept while the next one loads, to avoid flicker. */
  value?: Value | undefined;
  /** The `key` that `value` was loaded for. */
  key?: string | undefined;
  error?: string | undefined;
}

/** Calls `load` whenever `key` or `revision` changes. Changes during a load are coalesced into one further load. */
export function useQuery<Value>(load: () => Promise<Value>, key: string, revision = 0): QueryState<Value> {
  const [state, setState] = useState<QueryState<Value>>({});
  const { current: queue } = useRef<{ nextLoad?: (() => Promise<void>) | undefined; isLoading?: boolean }>({});

  useEffect(() => {
    queue.nextLoad = () =>
      load().then(
        (value) => setState({ value, key }),
        (error: Error) => setState((previous) => ({ ...(previous.key === key && previous), error: error.message })),
      );
    async function drainQueue() {
      queue.isLoading = true;
      for (let nextLoad = queue.nextLoad; nextLoad; nextLoad = queue.nextLoad) {
        queue.nextLoad = undefined;
        await nextLoad();
      }
      queue.isLoading = false;
    }
    if (!queue.isLoading) void drainQueue();
  }, [key, revision]);

  return state;
}
