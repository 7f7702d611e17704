/** A matcher that accepted too much would let every transcript pass. */
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { fill, match, parsePattern } = require('./runner/pattern.js');

for (const [pattern, accepted, ...refused] of [
  ['{"a": 1}', { a: 1 }, { a: '1' }, { a: 1, b: 2 }, {}, null],
  ['{"a": 1, ...}', { a: 1, b: 2 }, { b: 2 }],
  ['[1]', [1], [1, 2], [], { 0: 1 }],
  ['[1, ...]', [1, 2], [2, 1], []],
  ['{"a": "<any>"}', { a: null }, {}],
  ['{"a": "<absent>", ...}', { b: 1 }, { a: null }],
  ['["<string>", "<number>"]', ['', 0], [0, 0], ['', '']],
  ['"~^1"', '12', '21', 12],
  ['{"<json>": [1]}', '[ 1 ]', '[2]', [1]],
  ['{"<contains>": 2}', [1, 2], [1], 2],
  ['{"<x>": 1, "<y>": 1}', { a: 1, b: 1 }, { a: 1 }, { a: 1, b: 2 }],
]) {
  test(`the pattern ${pattern}`, () => {
    assert.ok(match(parsePattern(pattern), accepted));
    for (const value of refused) {
      assert.ok(!match(parsePattern(pattern), value), JSON.stringify(value));
    }
  });
}

test('captures stand for their values in later steps', () => {
  const captured = match(parsePattern('{"<key>": "<id>"}'), { abc: 7 });
  const text = '"<id>" /<key> <altered key> <2*ab> "<other>"';
  assert.equal(fill(text, captured), '7 /abc aAc abab "<other>"');
});
