const { test } = require('node:test');
const { needs } = require('../support/needs.js');

/** The languages that have a fixture server. Each also has a case in `serve`. */
const ALL = [
  // One to a line.
  'node',
  'python',
  'rust',
  'c',
];

const wanted = process.env.MCP_TEST_LANGUAGES?.split(',') ?? ALL;
const unknown = wanted.find((language) => !ALL.includes(language));
if (unknown !== undefined) {
  throw new Error(`MCP_TEST_LANGUAGES names "${unknown}", which is not one of: ${ALL.join(', ')}`);
}

// The C fixture is built only where its JSON library is installed.
const { skip } = wanted.includes('c') ? needs('jansson') : {};
if (skip) test('c', { skip });

module.exports = wanted.filter((language) => !(skip && language === 'c'));
