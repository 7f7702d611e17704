// The same module for both systems, so that there is one engine and `instanceof` holds across them.
export * from './index.js';
export { default } from './index.js';
