/** The builder's draft, which is saved and checked as it changes. */

import { defineStore } from 'pinia';
import { computed, ref, watch } from 'vue';
import type { Draft } from '#api';
import { call } from '../backend';
import { emptyDraft, fromConfig, repeatedParameter, toConfig } from '../builder/draft';
import { t } from '../preferences';
import { useTask } from '../task';

export const useBuilderStore = defineStore('builder', () => {
  const draft = ref<Draft>(emptyDraft());
  const text = computed(() => `${JSON.stringify(toConfig(draft.value), null, 2)}\n`);
  const [loading, saving, checking] = [useTask(), useTask(), useTask()];

  /** One save at a time, so that an older draft cannot overtake a newer one. */
  async function save(): Promise<void> {
    let sent: string;
    do {
      sent = JSON.stringify(draft.value);
      await call('saveDraft', { draft: draft.value });
    } while (sent !== JSON.stringify(draft.value));
  }

  async function check(): Promise<void> {
    const repeated = repeatedParameter(draft.value);
    if (repeated) throw new Error(t.value.repeatedParameter(...repeated));
    await call('check', { text: text.value });
  }

  async function importFile(file: File): Promise<void> {
    const content = new TextDecoder('utf-8', { fatal: true }).decode(await file.arrayBuffer());
    draft.value = fromConfig(await call('check', { text: content }));
  }

  watch(draft, () => checking.run(check), { deep: true, immediate: true });
  loading.run(async () => {
    draft.value = (await call('loadDraft', {})) ?? draft.value;
    watch(draft, () => saving.busy || saving.run(save), { deep: true });
  });

  return { draft, text, loading, saving, checking, importFile };
});
