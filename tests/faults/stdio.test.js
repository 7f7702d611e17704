/** Each language's server as a process: what its streams are, and what else uses them. */
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { describe, test } = require('node:test');
const { promisify } = require('node:util');
const languages = require('../conformance/languages.js');
const { MIB, SERVE, call, request, start } = require('./support.js');

// A terminal would echo its input, and control-D ends it.
const IN_A_TERMINAL = `
import os, pty, subprocess, sys, termios
ours, theirs = pty.openpty()
mode = termios.tcgetattr(theirs)
mode[3] &= ~termios.ECHO
termios.tcsetattr(theirs, termios.TCSANOW, mode)
server = subprocess.Popen(sys.argv[1:], stdin=theirs)
os.write(ours, open("input", "rb").read() + b"\\n\\x04")
sys.exit(server.wait())`;

// Node gives a child sockets, which every other test uses.
const STREAMS = {
  files: '"$@" <input >output && cat output',
  pipes: 'cat input | "$@" | cat',
  'a terminal': `python3 -c '${IN_A_TERMINAL}' "$@"`,
};

for (const language of languages) {
  describe(`stdio on ${language}`, { timeout: 120_000 }, () => {
    for (const [kind, script] of Object.entries(STREAMS)) {
      test(`it serves on ${kind}, to a last line with no newline`, async (t) => {
        const cwd = mkdtempSync(join(tmpdir(), 'mcp-'));
        t.after(() => rmSync(cwd, { recursive: true }));
        const ids = [1, 2, 3, 4, 5];
        const lines = ids.map((id) => JSON.stringify(call('test_tool_with_progress', {}, id)));
        writeFileSync(join(cwd, 'input'), lines.join('\n'));
        const args = ['-c', script, 'sh', SERVE, language, 'stdio'];
        const { stdout } = await promisify(execFile)('sh', args, { cwd, signal: t.signal });
        const answers = stdout.trimEnd().split('\n').map(JSON.parse);
        assert.deepEqual(answers.map(({ id, result }) => result && id).sort(), ids);
      });
    }

    test('an 8 MB line crosses in 4 KB writes', async (t) => {
      const stdio = await start(t, language, 'stdio');
      const value = 'é'.repeat(4 * MIB);
      const line = Buffer.from(`${JSON.stringify(call('echo', { value }))}\n`);
      for (let at = 0; at < line.length; at += 4095) {
        await new Promise((sent) => stdio.stdin.write(line.subarray(at, at + 4095), sent));
      }
      assert.ok((await stdio.receive()).result.content[0].text === value);
    });

    test('a cancel that races the result leaves at most one answer, and none later', async (t) => {
      const stdio = await start(t, language, 'stdio');
      const cancel = (requestId) => ({
        jsonrpc: '2.0',
        method: 'notifications/cancelled',
        params: { requestId },
      });
      for (let id = 0; id < 500; id++) {
        for (const message of [call('echo', {}, id), cancel(id), request('ping', {}, 'after')]) {
          stdio.stdin.write(`${JSON.stringify(message)}\n`);
          if (id % 2) await new Promise(setImmediate);
        }
        const first = await stdio.receive();
        assert.equal((first.id === id ? await stdio.receive() : first).id, 'after');
      }
    });

    test('an integer beyond doubles is exact, or in Node refused', async (t) => {
      const stdio = await start(t, language, 'stdio');
      const line = JSON.stringify(call('typed', { count: 7 })).replace('7', '9007199254740993');
      await stdio.write(`${line}\n`);
      const expected = language === 'node' ? /\/count.*"isError":true/ : /"count":9007199254740993/;
      assert.match(await stdio.next(), expected);
    });

    // The other languages write their own JSON, and their own tests have what it cannot hold.
    if (language === 'c') {
      test("a handler's own JSON goes on one line, or is named as the fault", async (t) => {
        const stdio = await start(t, language, 'stdio');
        const resultOf = async (json) => (await stdio.ask(call('verbatim', { json }))).result;
        const { structuredContent } = await resultOf('{\r\n  "a": "\\ud83d"\n}\n');
        assert.deepEqual(structuredContent, { a: '\ufffd' });
        for (const json of ['{"n":nan}', '{"n":', '{}{}', '']) {
          const { isError, content } = await resultOf(json);
          assert.deepEqual([isError, /line 1 column/.test(content[0].text)], [true, true], json);
        }
      });
    }

    test('a closed standard error stops nothing', async (t) => {
      const stdio = await start(t, language, 'stdio', { options: { logToStderr: true } });
      stdio.server.child.stderr.destroy();
      for (const name of ['fail', 'fail']) assert.ok((await stdio.ask(call(name))).result);
      assert.deepEqual((await stdio.ask(call('echo'))).result, { content: [] });
    });
  });
}
