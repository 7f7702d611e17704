/** Plays every transcript against each language's fixture server. */
const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { describe, test } = require('node:test');
const languages = require('../conformance/languages.js');
const { parse, runsOf } = require('./runner/parse.js');
const { play } = require('./runner/play.js');

for (const file of readdirSync(__dirname).filter((name) => name.endsWith('.txt'))) {
  const cases = parse(readFileSync(join(__dirname, file), 'utf8'));
  for (const language of languages) {
    describe(`${file} on ${language}`, { concurrency: 4 }, () => {
      for (const transcript of cases) {
        for (const run of runsOf(transcript)) {
          const where = [run.revision, run.transport].filter(Boolean).join(', ');
          test(`${transcript.title} (${where})`, { timeout: 60_000 }, () =>
            play(language, run, file),
          );
        }
      }
    });
  }
}
