<script setup lang="ts">
/** A form made from a schema, and the result of sending it. */

import { NAlert, NButton, NSelect } from 'naive-ui';
import { reactive } from 'vue';
import type { JsonObject } from '#sdk';
import { t } from '../preferences';
import { useTask } from '../task';
import ContentBlock from './ContentBlock.vue';
import ErrorNote from './ErrorNote.vue';
import FormField from './FormField.vue';
import { argumentsOf, fieldsOf } from './fields';
import TextField from './TextField.vue';

export interface Outcome {
  content: object[];
  structuredContent?: unknown;
  isError?: boolean;
}

const { schema, send, initial } = defineProps<{
  schema: JsonObject;
  action: string;
  initial?: Record<string, string>;
  send: (args: JsonObject) => Promise<Outcome>;
}>();
const fields = fieldsOf(schema);
const typed = reactive(new Map(Object.entries(initial ?? {})));
const sending = useTask<Outcome>();

function option(choice: unknown): { label: string; value: string } {
  const value = JSON.stringify(choice);
  return { label: typeof choice === 'string' ? choice : value, value };
}
</script>

<template>
  <form class="stack" @submit.prevent="sending.run(async () => send(argumentsOf(fields, typed)))">
    <template
      v-for="{ name, description, required, choices, isText, isNumber, example } in fields"
      :key="name"
    >
      <FormField v-if="choices" v-slot="{ group }" :label="name" :hint="description" :required>
        <NSelect
          v-bind="group"
          clearable
          :options="choices.map(option)"
          :value="typed.get(name) || null"
          @update:value="typed.set(name, $event ?? '')"
        />
      </FormField>
      <TextField
        v-else
        :label="name"
        :hint="isText || isNumber ? description : `JSON ${description && `· ${description}`}`"
        :required
        :rows="isNumber ? undefined : isText ? 1 : 3"
        :placeholder="example"
        :model-value="typed.get(name)"
        @update:model-value="typed.set(name, $event ?? '')"
      />
    </template>
    <div>
      <NButton type="primary" attr-type="submit" :loading="sending.busy">{{ action }}</NButton>
    </div>
    <ErrorNote :error="sending.error" />
    <section v-if="sending.value" class="stack" :aria-label="t.result">
      <h3>{{ t.result }}</h3>
      <NAlert v-if="sending.value.isError" type="error">{{ t.toolFailed }}</NAlert>
      <ContentBlock v-for="(block, index) in sending.value.content" :key="index" :block />
      <p v-if="!sending.value.content?.length" class="muted">{{ t.noContent }}</p>
      <template v-if="sending.value.structuredContent !== undefined">
        <h3>{{ t.structured }}</h3>
        <pre>{{ JSON.stringify(sending.value.structuredContent, null, 2) }}</pre>
      </template>
    </section>
  </form>
</template>
