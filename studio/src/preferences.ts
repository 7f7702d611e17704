/** The language and the theme, which follow the system until the user chooses. */

import { computed, type Ref, ref, watch } from 'vue';
import { en } from './locales/en';
import { zh } from './locales/zh';

function remembered(key: string, initial: boolean): Ref<boolean> {
  const value = ref((localStorage.getItem(key) ?? String(initial)) === 'true');
  watch(value, (chosen) => localStorage.setItem(key, String(chosen)));
  return value;
}

export const isChinese = remembered('chinese', navigator.language.startsWith('zh'));
export const isDark = remembered('dark', matchMedia('(prefers-color-scheme: dark)').matches);
export const t = computed(() => (isChinese.value ? zh : en));

/** Translates a sentence of the built-in catalog or the registry. Any other stays as it is. */
export function phrase(english: string): string {
  return t.value.phrases.get(english) ?? english;
}
