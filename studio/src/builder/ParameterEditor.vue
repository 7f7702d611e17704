<script setup lang="ts">
import { NButton, NCheckbox, NInput, NSelect } from 'naive-ui';
import type { DraftParameter } from '#api';
import type { JsonObject } from '#sdk';
import { t } from '../preferences';
import { freeName } from './draft';

const SCHEMAS: Record<string, JsonObject> = {
  string: { type: 'string' },
  number: { type: 'number' },
  integer: { type: 'integer' },
  boolean: { type: 'boolean' },
  'string[]': { type: 'array', items: { type: 'string' } },
  'number[]': { type: 'array', items: { type: 'number' } },
  object: { type: 'object' },
};
const options = Object.keys(SCHEMAS).map((value) => ({ label: value, value }));

/** `typed` is off for a prompt, whose arguments are always text. */
defineProps<{ typed: boolean }>();
const parameters = defineModel<DraftParameter[]>({ required: true });

/** An imported schema that is none of the above is kept until the user picks a type. */
function typeOf({ schema }: DraftParameter): string {
  const json = JSON.stringify(schema);
  return (
    Object.keys(SCHEMAS).find((type) => JSON.stringify(SCHEMAS[type]) === json) ?? t.value.imported
  );
}

function add(): void {
  const name = freeName('arg', parameters.value);
  parameters.value.push({ name, description: '', required: true, schema: { type: 'string' } });
}
</script>

<template>
  <div class="stack">
    <div v-for="(parameter, index) in parameters" :key="index" class="parameter">
      <NInput
        v-model:value="parameter.name"
        size="small"
        :placeholder="t.parameterName"
        :input-props="{ 'aria-label': t.parameterName, spellcheck: false }"
      />
      <!-- biome-ignore lint/a11y/useSemanticElements: the library renders it as a div -->
      <NSelect
        size="small"
        role="group"
        :aria-label="t.parameterType"
        :options
        :disabled="!typed"
        :value="typed ? typeOf(parameter) : 'string'"
        @update:value="parameter.schema = { ...SCHEMAS[$event] }"
      />
      <NCheckbox v-model:checked="parameter.required">{{ t.required }}</NCheckbox>
      <NButton
        quaternary
        size="tiny"
        :aria-label="t.removeParameter"
        @click="parameters.splice(index, 1)"
      >
        ✕
      </NButton>
      <NInput
        v-model:value="parameter.description"
        class="note"
        size="small"
        :placeholder="t.parameterNote"
        :input-props="{ 'aria-label': t.parameterNote }"
      />
    </div>
    <NButton dashed size="small" @click="add">{{ t.addParameter }}</NButton>
  </div>
</template>

<style scoped>
.parameter {
  display: grid;
  grid-template-columns: minmax(0, 1fr) 110px auto auto;
  align-items: center;
  gap: 8px;
  padding: 10px;
  border-radius: 6px;
  background: var(--page);
}
.note {
  grid-column: 1 / -1;
}
</style>
