<script setup lang="ts">
import { NAlert, NButton, NModal, NPopconfirm, NSpin } from 'naive-ui';
import { computed, ref, useTemplateRef } from 'vue';
import { call } from '../backend';
import { emptyDraft } from '../builder/draft';
import ItemList from '../builder/ItemList.vue';
import ServerForm from '../builder/ServerForm.vue';
import ErrorNote from '../components/ErrorNote.vue';
import ServerExplorer from '../components/ServerExplorer.vue';
import { t } from '../preferences';
import { useBuilderStore } from '../stores/builder';
import { useTask } from '../task';

const builder = useBuilderStore();
const picker = useTemplateRef('picker');
const isInvalid = computed(() => builder.checking.error !== undefined);
const action = useTask();
const testing = useTask();
const trialId = ref<string>();

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function exportConfig(): void {
  action.run(async () => {
    const { text } = builder;
    await call('check', { text });
    download('mcp-server.json', text);
  });
}

function exportStarter(language: 'node' | 'python', name: string): void {
  action.run(async () => download(name, await call('starter', { text: builder.text, language })));
}

async function importFile({ target }: Event): Promise<void> {
  const input = target as HTMLInputElement;
  const file = input.files?.[0];
  if (file) await action.run(() => builder.importFile(file));
  // Otherwise choosing the same file again is no change.
  input.value = '';
}

function test(): void {
  testing.run(async () => {
    trialId.value = await call('test', { text: builder.text });
  });
}

function endTest(id: string): void {
  trialId.value = undefined;
  testing.run(() => call('stop', { id }));
}
</script>

<template>
  <NSpin v-if="builder.loading.busy" class="empty" />
  <div v-else class="stack">
    <div class="row">
      <div class="title">
        <h1>{{ t.pages.builder }}</h1>
        <p class="muted">{{ t.builderNote }}</p>
      </div>
      <NPopconfirm @positive-click="builder.draft = emptyDraft()">
        <template #trigger><NButton quaternary>{{ t.startOver }}</NButton></template>
        {{ t.startOverNote }}
      </NPopconfirm>
      <NPopconfirm v-if="builder.draft.items.length" @positive-click="picker?.click()">
        <template #trigger><NButton>{{ t.import }}</NButton></template>
        {{ t.importNote }}
      </NPopconfirm>
      <NButton v-else @click="picker?.click()">{{ t.import }}</NButton>
      <input ref="picker" type="file" accept=".json" hidden @change="importFile">
      <NButton type="primary" :disabled="isInvalid" :loading="testing.busy" @click="test">
        {{ t.test }}
      </NButton>
    </div>
    <ErrorNote :error="builder.loading.error ?? builder.saving.error" />
    <ErrorNote :error="action.error" />
    <ErrorNote :error="testing.error" />
    <div class="columns">
      <ServerForm v-model="builder.draft" />
      <ItemList v-model="builder.draft.items" />
      <section class="panel stack preview" :aria-label="t.preview">
        <div class="row">
          <h2 class="grow">{{ t.preview }}</h2>
          <small v-if="!builder.loading.error && !builder.saving.error" class="muted">
            {{ builder.saving.busy ? t.saving : t.saved }}
          </small>
        </div>
        <ErrorNote :error="builder.checking.error" />
        <NAlert v-if="!isInvalid" type="success">{{ t.valid }}</NAlert>
        <pre>{{ builder.text }}</pre>
        <div class="row">
          <NButton
            size="small"
            type="primary"
            secondary
            :disabled="isInvalid"
            @click="exportConfig"
          >
            {{ t.exportConfig }}
          </NButton>
          <NButton size="small" :disabled="isInvalid" @click="exportStarter('node', 'server.mjs')">
            {{ t.starter('Node') }}
          </NButton>
          <NButton size="small" :disabled="isInvalid" @click="exportStarter('python', 'server.py')">
            {{ t.starter('Python') }}
          </NButton>
        </div>
        <code class="muted">mcp-sdk serve mcp-server.json</code>
      </section>
    </div>
    <NModal
      v-if="trialId"
      show
      preset="card"
      style="width: min(900px, 94vw);"
      :title="t.test"
      @update:show="endTest(trialId)"
    >
      <ServerExplorer :id="trialId" />
    </NModal>
  </div>
</template>

<style scoped>
.title {
  flex: 1 1 300px;
}
.columns {
  display: grid;
  grid-template-columns: 300px minmax(0, 1fr) 420px;
  align-items: start;
  gap: 16px;
}
pre {
  max-height: max(200px, 100vh - 400px);
  white-space: pre;
}
.preview {
  position: sticky;
  top: 16px;
}
@media (max-width: 1150px) {
  .columns {
    grid-template-columns: minmax(0, 1fr);
  }
}
</style>
