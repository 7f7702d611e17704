<script setup lang="ts">
import type { DraftItem } from '#api';
import ChoiceField from '../components/ChoiceField.vue';
import TextField from '../components/TextField.vue';
import { t } from '../preferences';
import ParameterEditor from './ParameterEditor.vue';

const item = defineModel<DraftItem>({ required: true });
</script>

<template>
  <div class="stack">
    <div class="row">
      <TextField v-model="item.name" class="grow" :label="t.name" required />
      <TextField v-model="item.description" class="wide" :label="t.description" />
    </div>
    <template v-if="item.kind === 'resource'">
      <TextField v-model="item.uri" label="URI" :hint="t.uriNote" required />
      <TextField v-model="item.mimeType" :label="t.mimeType" />
    </template>
    <ParameterEditor v-else v-model="item.parameters" :typed="item.kind === 'tool'" />
    <ChoiceField v-model="item.handler.type" :label="t.handler" :choices="t.handlers" />
    <TextField
      v-if="item.handler.type === 'template'"
      v-model="item.handler.template"
      :label="t.template"
      :hint="t.templateNote"
      :rows="2"
    />
    <template v-else>
      <TextField v-model="item.handler.module" :label="t.module" :hint="t.moduleNote" required />
      <TextField v-model="item.handler.export" :label="t.function" required />
    </template>
  </div>
</template>

<style scoped>
.wide {
  flex: 2;
}
</style>
