/** Stops servers gracefully on SIGINT and SIGTERM, unless the program handles those itself. */

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

const stoppers = new Set<() => Promise<void>>();

/** Gives the function that undoes this. */
export function stopOnSignal(stop: () => Promise<void>): () => void {
  // First and once: other libraries also end the process only when theirs is the last listener.
  if (stoppers.size === 0)
    for (const signal of SIGNALS) process.prependOnceListener(signal, onSignal);
  stoppers.add(stop);
  return () => {
    stoppers.delete(stop);
    if (stoppers.size === 0) for (const signal of SIGNALS) process.off(signal, onSignal);
  };
}

async function onSignal(signal: NodeJS.Signals): Promise<void> {
  if (process.listenerCount(signal) > 0) return;
  await Promise.all(Array.from(stoppers, (stop) => stop()));
  process.exit();
}
