/** Finds the native binary: beside this file in a local build, else in this platform's package. */

import { readFileSync } from 'node:fs';

const PACKAGE = '@chainlesschain/mcp-sdk';
const SYSTEM = `${process.platform}-${process.arch}`;

/** `process.report` would tell too, but it takes 10 ms. */
function usesMusl(): boolean {
  try {
    return readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-');
  } catch {
    // A sandbox may hide /proc.
    const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
    return !header.glibcVersionRuntime;
  }
}

/** Such as `darwin-arm64` or `linux-x64-musl`. */
export function platformName(): string {
  return process.platform === 'linux' ? `${SYSTEM}-${usesMusl() ? 'musl' : 'gnu'}` : SYSTEM;
}

function resolve(name: string): string | undefined {
  try {
    return require.resolve(name);
  } catch {
    return undefined;
  }
}

export function loadAddon(): unknown {
  const file = resolve(`./${SYSTEM}.node`) ?? resolve(`${PACKAGE}-${platformName()}`);
  const build = 'install Rust, then install the package from its git URL, which builds one.';
  if (!file) {
    throw new Error(
      `${PACKAGE} has no native binary for ${platformName()}.\n` +
        `- A release has it in ${PACKAGE}-${platformName()}, an optional dependency. Install ` +
        'again on this machine, without --omit=optional, and keep the package out of any bundle.\n' +
        `- Otherwise ${build}`,
    );
  }
  try {
    return require(file);
  } catch (cause) {
    throw new Error(
      `${PACKAGE} cannot load ${file}: ${(cause as Error).message}\n` +
        `If that binary was built for another system than this ${platformName()}, ${build}`,
      { cause },
    );
  }
}
