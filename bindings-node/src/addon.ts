/** Finds the native binary for this platform. */

export function loadAddon(): unknown {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require(`./${platform}.node`);
  } catch (cause) {
    throw new Error(
      `@chainlesschain/mcp-sdk cannot load its engine for ${platform}. ` +
        'Install Rust, then install the package from its git repository to build one.',
      { cause },
    );
  }
}
