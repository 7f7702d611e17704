/** Reads the manual, so that tests run its examples and not copies of them. */
const { readFileSync } = require('node:fs');
const path = require('node:path');

const ROOT = path.join(__dirname, '..', '..');

/** The fenced blocks of one language on a page, each as `{ source, line }`. */
function examples(page, language) {
  const text = readFileSync(path.join(ROOT, page), 'utf8');
  const blocks = text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'));
  return Array.from(blocks, ({ 1: source, index }) => ({
    source,
    line: text.slice(0, index).split('\n').length,
  }));
}

module.exports = { examples, ROOT };
