import { onScopeDispose, shallowReactive } from 'vue';

export interface Task<Value> {
  busy: boolean;
  error: Error | undefined;
  value: Value | undefined;
  /** Never rejects. Of runs that overlap, only the last counts. */
  run(work: () => Promise<Value>): Promise<void>;
}

/** The loading, error and done states of some work. */
export function useTask<Value = unknown>(): Task<Value> {
  let latest = 0;
  const task: Task<Value> = shallowReactive({
    busy: false,
    error: undefined,
    value: undefined,
    async run(work) {
      const turn = ++latest;
      task.busy = true;
      const outcome = await work().then(
        (value) => ({ value, error: undefined }),
        (error: Error) => ({ value: undefined, error }),
      );
      if (turn === latest) Object.assign(task, outcome, { busy: false });
    },
  });
  return task;
}

/** Repeats `work`, one run at a time, while the component lives. */
export function usePolling(ms: number, work: () => Promise<void>): void {
  const task = useTask();
  const timer = setInterval(() => task.busy || task.run(work), ms);
  onScopeDispose(() => clearInterval(timer));
}
