// Builds the pages into the npm package. npm runs this for an install from git.
import { execSync } from 'node:child_process';

/** @param {string} command */
function run(command) {
  // Standard output belongs to whoever called: `npm pack --json` parses it.
  execSync(command, { cwd: new URL('.', import.meta.url), stdio: ['ignore', 2, 2] });
}

// The flags undo what the npm that called may have set in the environment.
run(
  'npm ci --prefix=. --global=false --dry-run=false --include=dev --ignore-scripts --no-audit --no-fund',
);
run('node node_modules/vite/bin/vite.js build');
