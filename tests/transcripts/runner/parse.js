/** Reads a transcript file into cases. ../README.md describes the format. */

const REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25', '2026-07-28'];
const RANGES = { all: '..', legacy: '..2025-11-25', modern: '2026-07-28..' };
const DEFAULTS = {
  revisions: '2025-11-25..',
  transports: 'stdio http',
  capabilities: '{}',
  options: '{}',
  variant: 'plain',
};

function revisionsIn(range) {
  const [first, last = first] = (RANGES[range] ?? range).split('..');
  for (const end of [first, last]) {
    if (end && !REVISIONS.includes(end)) throw new Error(`"${end}" is not a revision`);
  }
  return REVISIONS.filter((revision) => revision >= first && (!last || revision <= last));
}

/** Joins each indented line to the one before, and drops comments. */
function statements(source) {
  const found = [];
  for (const [index, text] of source.split(/\r?\n/).entries()) {
    if (text.startsWith(' ')) found.at(-1).text += `\n${text.trim()}`;
    else if (text && !text.startsWith('#')) found.push({ line: index + 1, text });
  }
  return found;
}

function parse(source) {
  const shared = { ...DEFAULTS };
  const cases = [];
  for (const { line, text } of statements(source)) {
    const [, guard, verb, rest] = text.match(/^(?:\[(.*?)\] +)?(\S+)\s*(.*)$/s);
    if (verb === '==') cases.push({ ...shared, title: rest, steps: [] });
    else if (verb in DEFAULTS) (cases.at(-1) ?? shared)[verb] = rest;
    else cases.at(-1).steps.push({ line, guard: guard?.split(' ') ?? [], verb, rest });
  }
  return cases;
}

/** A case once for each of its revisions and transports, with the steps that apply there. */
function runsOf({ revisions, transports, capabilities, options, variant, steps }) {
  const runs = (revisions === 'none' ? [undefined] : revisionsIn(revisions)).flatMap((revision) =>
    transports.split(' ').map((transport) => {
      const holds = (word) =>
        ['stdio', 'http'].includes(word)
          ? word === transport
          : revisionsIn(word).includes(revision);
      return {
        revision,
        transport,
        variant,
        capabilities: JSON.parse(capabilities),
        options: JSON.parse(options),
        steps: steps.filter(({ guard }) => guard.every(holds)),
      };
    }),
  );
  const unused = steps.find((step) => !runs.some((run) => run.steps.includes(step)));
  if (unused) throw new Error(`The step on line ${unused.line} never runs`);
  return runs;
}

module.exports = { parse, runsOf };
