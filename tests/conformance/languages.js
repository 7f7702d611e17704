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

module.exports = wanted;
