/** The suite imports `globSync`, which Node 20 lacks and server runs never call. */
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) register(import.meta.url);

const FS = `export * from 'node:fs'; export { default } from 'node:fs'; export let globSync;`;

export function resolve(specifier, context, next) {
  const isSuite = context.parentURL?.includes('/@modelcontextprotocol/conformance/dist/');
  return next(specifier === 'fs' && isSuite ? `data:text/javascript,${FS}` : specifier, context);
}
