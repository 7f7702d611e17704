/** A handler's value as JSON, or an error where `JSON.stringify` would silently change it. */

export function toJson(value: unknown): string {
  const json = value instanceof Error ? undefined : JSON.stringify(value);
  if (json === undefined) throw cannotHold(value);
  // What it loses, it writes as one of these.
  if (json.includes('null') || json.includes('{}')) checkNothingIsLost(value);
  return json;
}

/** Whether `toJson` failed over the value's shape, so that the message holds nothing private. */
export function isUnserializable(error: unknown): error is TypeError {
  const causes = /^JSON cannot hold|circular structure|cyclic structure|serialize (a )?BigInt/;
  return error instanceof TypeError && causes.test(error.message);
}

function checkNothingIsLost(value: unknown): void {
  if (typeof value === 'number' && !Number.isFinite(value)) throw cannotHold(value);
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return;
  if (value instanceof Map || value instanceof Set) throw cannotHold(value);
  for (const inner of Array.isArray(value) ? value : Object.values(value))
    checkNothingIsLost(inner);
}

function cannotHold(value: unknown): TypeError {
  const name =
    typeof value === 'number' ? value : `a value of type ${Object(value).constructor.name}`;
  return new TypeError(`JSON cannot hold ${name}`);
}
