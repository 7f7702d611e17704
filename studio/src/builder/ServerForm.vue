<script setup lang="ts">
import { NInputNumber } from 'naive-ui';
import type { Draft } from '#api';
import ChoiceField from '../components/ChoiceField.vue';
import FormField from '../components/FormField.vue';
import TextField from '../components/TextField.vue';
import { t } from '../preferences';

const draft = defineModel<Draft>({ required: true });
</script>

<template>
  <section class="panel stack" :aria-label="t.server">
    <h2>{{ t.server }}</h2>
    <TextField v-model="draft.name" :label="t.name" required />
    <TextField v-model="draft.version" :label="t.version" />
    <TextField v-model="draft.description" :label="t.description" :rows="1" />
    <TextField v-model="draft.instructions" :label="t.instructions" :rows="2" />
    <ChoiceField
      v-model="draft.transport.type"
      :label="t.transport"
      :hint="t.transportNotes[draft.transport.type]"
      :choices="{ stdio: 'stdio', http: 'HTTP' }"
    />
    <template v-if="draft.transport.type === 'http'">
      <div class="row">
        <TextField v-model="draft.transport.host" class="grow" :label="t.host" />
        <FormField v-slot="{ input }" class="grow" :label="t.port">
          <NInputNumber
            v-model:value="draft.transport.port"
            :min="0"
            :max="65535"
            :precision="0"
            :show-button="false"
            placeholder="3000"
            :input-props="input"
          />
        </FormField>
      </div>
      <ChoiceField
        v-model="draft.auth.type"
        class="compact"
        :label="t.auth"
        :choices="{ none: t.none, bearer: 'Bearer', 'api-key': 'API key', basic: 'Basic' }"
      />
      <TextField
        v-if="draft.auth.type === 'basic'"
        v-model="draft.auth.username"
        :label="t.username"
        required
      />
      <TextField
        v-if="draft.auth.type !== 'none'"
        v-model="draft.auth.secretEnv"
        :label="t.secretEnv"
        :hint="t.secretEnvNote"
        required
      />
    </template>
  </section>
</template>

<style scoped>
.compact :deep(.n-radio-button) {
  padding: 0 9px;
}
</style>
