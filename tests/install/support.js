/** A user's project: an empty folder outside the checkout. */
const assert = require('node:assert/strict');
const { execFileSync, execSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { createInterface } = require('node:readline');
const { examples, ROOT } = require('../support/manual.js');
const { built, connect, ERAS, start, text } = require('../support/native.js');

const IS_WINDOWS = process.platform === 'win32';

/** What `make packages` wrote, and `make dist` copies. */
function packages(ending, subfolder = '') {
  const folder = path.resolve(process.env.MCP_TEST_PACKAGES ?? built('packages'), subfolder);
  const names = fs.readdirSync(folder).filter((name) => name.endsWith(ending));
  assert.notEqual(names.length, 0, `${folder} has no ${ending}`);
  return names.map((name) => path.join(folder, name));
}

const inVenv = (venv, name) => path.join(venv, IS_WINDOWS ? 'Scripts' : 'bin', name);
const PYTHON = inVenv(path.join(ROOT, '.venv'), 'python');

let npm;

class Project {
  /** `scope` is a test, or `node:test` itself. */
  constructor(scope, env = {}) {
    this.folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'mcp-install-')));
    this.env = { ...process.env, MCP_SDK_HOME: this.path('registry'), ...env };
    // Windows keeps the files of a server that is still ending.
    scope.after(() => fs.rmSync(this.folder, { recursive: true, maxRetries: 10 }));
  }

  path(...names) {
    return path.join(this.folder, ...names);
  }

  write(name, content) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Leaves Node alone on the PATH: no Rust, and no other compiler. */
  withoutCompilers() {
    fs.mkdirSync(this.path('bin'));
    fs.symlinkSync(process.execPath, this.path('bin', path.basename(process.execPath)));
    this.env.PATH = this.path('bin');
    return this;
  }

  get options() {
    return { cwd: this.folder, env: this.env };
  }

  run(program, ...args) {
    const options = { ...this.options, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 26 };
    return execFileSync(program, args, options);
  }

  npmInstall(...args) {
    npm ??= execSync('npm exec --call "node -p process.env.npm_execpath"', { encoding: 'utf8' });
    this.write('package.json', '{}');
    const zod = path.join(ROOT, 'node_modules', 'zod');
    this.run(process.execPath, npm.trim(), 'install', '--no-audit', '--no-fund', zod, ...args);
    const command = IS_WINDOWS
      ? [
          process.execPath,
          this.path('node_modules/@chainlesschain/mcp-sdk/bindings-node/lib/cli.js'),
        ]
      : [this.path('node_modules/.bin/mcp-sdk')];
    const server = this.write('server.mjs', examples('README.md', 'js')[0].source);
    return { command, server: [process.execPath, server] };
  }

  pipInstall(...args) {
    const venv = this.path('venv');
    this.run(PYTHON, '-m', 'venv', '--without-pip', venv);
    this.run(PYTHON, '-m', 'pip', '--python', inVenv(venv, 'python'), 'install', ...args);
    const server = this.write('server.py', examples('README.md', 'python')[0].source);
    return { command: [inVenv(venv, 'mcp-sdk')], server: [inVenv(venv, 'python'), server] };
  }

  /** The manual's first server in each language adds two numbers. It exits when its client does. */
  async assertAdds(t, server) {
    for (const era of ERAS) {
      const { client, ended } = await connect(t, era, server, undefined, this.options);
      const result = await client.callTool({ name: 'add', arguments: { a: 2, b: 3.5 } });
      assert.match(text(result), /^(5\.5|\{"sum":5\.5\})$/);
      await client.close();
      assert.deepEqual(await ended, { status: 0, stderr: '' });
    }
  }

  /** The official client calls the server, and so does the installed `mcp-sdk`. */
  async assertWorks(t, { command, server }) {
    await this.assertAdds(t, server);
    assert.match(this.run(...command, 'call', 'add', 'a=2', 'b=3.5', '--', ...server), /5\.5/);
    assert.equal(JSON.parse(this.run(...command, 'search', 'sqlite', '--json'))[0].id, 'sqlite');
  }

  /** The studio serves its page, the script that it names, and a command. */
  async assertStudioOpens(t, command) {
    const { child, ended } = start(t, [...command, 'studio', '--no-open'], this.options);
    const [line] = await once(createInterface(child.stdout), 'line');
    const [, origin, token] = line.match(/(http:\S+)\/#token=(\w+)/);
    const [, script] = (await (await fetch(origin)).text()).match(/<script[^>]* src="(.*?)"/);
    assert.match(await (await fetch(new URL(script, origin))).text(), /Marketplace/);
    const answer = await fetch(`${origin}/api`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ command: 'search', params: { query: 'sqlite' } }),
    });
    assert.equal((await answer.json()).result[0].id, 'sqlite');
    child.kill();
    await ended;
  }
}

module.exports = { IS_WINDOWS, packages, Project };
