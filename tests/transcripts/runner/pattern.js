/** Patterns for what comes back, and placeholders in what is sent. */

const KINDS = {
  '<any>': (value) => value !== undefined,
  '<absent>': (value) => value === undefined,
  '<string>': (value) => typeof value === 'string',
  '<number>': (value) => typeof value === 'number',
};
const REST = '...';

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const captureName = (text) => text.match(/^<(\w+)>$/)?.[1];

/** Replaces the names that have been captured, and expands repetitions. */
function fill(text, captured) {
  return text
    .replace(/<(\d+)\*(.+?)>/g, (_, count, part) => part.repeat(count))
    .replace(/<altered (\w+)>/g, (_, name) => altered(captured[name]))
    .replace(/"<(\w+)>"|<(\w+)>/g, (whole, quoted, bare) => {
      if (!((quoted ?? bare) in captured)) return whole;
      return quoted ? JSON.stringify(captured[quoted]) : captured[bare];
    });
}

function altered(text) {
  const middle = text.length >> 1;
  return text.slice(0, middle) + (text[middle] === 'A' ? 'B' : 'A') + text.slice(middle + 1);
}

/** JSON, but that `...` may end an object or an array. */
function parsePattern(text) {
  return JSON.parse(
    text.replace(/\.\.\.(?=\s*\})/g, '"...":0').replace(/\.\.\.(?=\s*\])/g, '"..."'),
  );
}

/** Gives the captures, or a falsy value if the value does not match. */
function match(pattern, value) {
  if (typeof pattern === 'string') return matchString(pattern, value);
  if (Array.isArray(pattern)) return Array.isArray(value) && matchArray(pattern, value);
  if (!isObject(pattern)) return pattern === value && {};
  if ('<json>' in pattern) {
    return typeof value === 'string' && match(pattern['<json>'], JSON.parse(value));
  }
  if ('<contains>' in pattern) {
    const items = Array.isArray(value) ? value : [];
    return items.map((item) => match(pattern['<contains>'], item)).find(Boolean);
  }
  return isObject(value) && matchObject(pattern, value);
}

function matchString(pattern, value) {
  if (Object.hasOwn(KINDS, pattern)) return KINDS[pattern](value) && {};
  if (pattern.startsWith('~')) {
    return typeof value === 'string' && new RegExp(pattern.slice(1), 's').test(value) && {};
  }
  const name = captureName(pattern);
  return name ? value !== undefined && { [name]: value } : pattern === value && {};
}

function matchArray(pattern, value) {
  const isOpen = pattern.at(-1) === REST;
  const items = isOpen ? pattern.slice(0, -1) : pattern;
  if (!isOpen && value.length !== items.length) return false;
  return merge(items.map((item, index) => match(item, value[index])));
}

function matchObject({ [REST]: rest, ...members }, value) {
  const unseen = new Set(Object.keys(value));
  const results = Object.entries(members).map(([key, member]) => {
    const name = captureName(key);
    const found = name ? [...unseen].find((other) => match(member, value[other])) : key;
    unseen.delete(found);
    return merge([match(member, value[found]), name ? { [name]: found } : {}]);
  });
  return (rest !== undefined || unseen.size === 0) && merge(results);
}

function merge(results) {
  return results.every(Boolean) && Object.assign({}, ...results);
}

module.exports = { fill, match, parsePattern };
