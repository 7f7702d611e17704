<script setup lang="ts">
/** A running server's tools, resources and prompts, each with a form to try it. */

import { NEmpty, NSpin } from 'naive-ui';
import { computed, ref } from 'vue';
import type { Offer } from '#api';
import type { JsonObject } from '#sdk';
import { call } from '../backend';
import type { KINDS } from '../builder/draft';
import { t } from '../preferences';
import { useTask } from '../task';
import CallForm, { type Outcome } from './CallForm.vue';
import ErrorNote from './ErrorNote.vue';

interface Entry {
  kind: (typeof KINDS)[number];
  name: string;
  description?: string;
  schema: JsonObject;
  initial?: Record<string, string>;
  send(args: JsonObject): Promise<Outcome>;
}

const { id } = defineProps<{ id: string }>();
const offer = useTask<Offer>();
offer.run(() => call('offer', { id }));

function textSchema(
  fields: { name: string; description?: string; required?: boolean }[],
): JsonObject {
  const properties = fields.map(({ name, description }) => [name, { type: 'string', description }]);
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  return { properties: Object.fromEntries(properties), required };
}

const entries = computed((): Entry[] => {
  const { tools = [], resources = [], prompts = [] } = offer.value ?? {};
  return [
    ...tools.map(
      ({ name, description, inputSchema }): Entry => ({
        kind: 'tool',
        name,
        description,
        schema: inputSchema ?? {},
        send: (args) => call('callTool', { id, name, args }),
      }),
    ),
    ...resources.map(
      (resource): Entry => ({
        kind: 'resource',
        name: resource.name,
        description: resource.description,
        schema: textSchema([{ name: 'uri', required: true }]),
        initial: { uri: 'uri' in resource ? resource.uri : resource.uriTemplate },
        send: async ({ uri }) => ({
          content: (await call('readResource', { id, uri: String(uri) })).contents,
        }),
      }),
    ),
    ...prompts.map(
      ({ name, description, arguments: fields }): Entry => ({
        kind: 'prompt',
        name,
        description,
        schema: textSchema(fields ?? []),
        async send(args) {
          const { messages } = await call('getPrompt', {
            id,
            name,
            args: args as Record<string, string>,
          });
          return { content: messages.map(({ role, content }) => ({ ...content, role })) };
        },
      }),
    ),
  ];
});
const position = ref(0);
const chosen = computed(() => entries.value[position.value]);
</script>

<template>
  <NSpin v-if="offer.busy" class="empty" />
  <ErrorNote v-else-if="!offer.value" :error="offer.error" />
  <div v-else class="stack">
    <p class="muted">
      {{
        t.connected(offer.value.server.serverInfo?.name ?? id, offer.value.server.protocolVersion)
      }}
    </p>
    <div v-if="chosen" class="split">
      <div class="list">
        <template v-for="(entry, index) in entries" :key="index">
          <h3
            v-if="entry.kind !== entries[index - 1]?.kind"
            :style="{ color: `var(--${entry.kind})` }"
          >
            {{ t.kindsPlural[entry.kind] }}
          </h3>
          <button
            type="button"
            class="choice"
            :aria-current="index === position"
            @click="position = index"
          >
            <code>{{ entry.name }}</code>
          </button>
        </template>
      </div>
      <div class="stack">
        <h2>{{ chosen.name }}</h2>
        <p v-if="chosen.description" class="muted">{{ chosen.description }}</p>
        <CallForm
          :key="position"
          :schema="chosen.schema"
          :initial="chosen.initial"
          :send="chosen.send"
          :action="t.send[chosen.kind]"
        />
      </div>
    </div>
    <NEmpty v-else class="empty" :description="t.offersNothing" />
  </div>
</template>

<style scoped>
.list {
  max-height: 70vh;
  overflow: auto;
}
h3 {
  padding: 6px 10px;
}
</style>
