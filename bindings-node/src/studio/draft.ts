/** The builder's draft. It is a file, since each launch has its own origin and so its own storage. */

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isVariableName, parseVersioned } from '../config/format.js';
import { asError } from '../errors.js';
import type { Draft } from './api.js';

const FORMAT = 1;
const NAME = 'studio-draft.json';

export function loadDraft(home: string): Draft | null {
  const file = path.join(home, NAME);
  if (!existsSync(file)) return null;
  try {
    const draft = parseVersioned(readFileSync(file, 'utf8'), FORMAT).draft as Draft | undefined;
    if (!Array.isArray(draft?.items)) throw new Error('It holds no draft');
    return draft;
  } catch (cause) {
    throw new Error(`Cannot use ${file}: ${asError(cause).message}`, { cause });
  }
}

export function saveDraft(home: string, draft: Draft): void {
  // A file that this release cannot read is left alone.
  loadDraft(home);
  // Whatever is not a variable's name may be the secret itself, pasted by mistake.
  const secretEnv = isVariableName(draft.auth.secretEnv) ? draft.auth.secretEnv : '';
  const stored = { format: FORMAT, draft: { ...draft, auth: { ...draft.auth, secretEnv } } };
  const file = path.join(home, NAME);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, JSON.stringify(stored, null, 2), { mode: 0o600 });
  renameSync(`${file}.${process.pid}`, file);
}
