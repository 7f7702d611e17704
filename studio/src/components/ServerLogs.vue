<script setup lang="ts">
import type { Result } from '#api';
import { call } from '../backend';
import { t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { useTask } from '../task';
import ErrorNote from './ErrorNote.vue';

const SHOWN_ENTRIES = 200;
const { id } = defineProps<{ id: string }>();
const store = useMcpStore();
const audit = useTask<Result<'audit'>>();
audit.run(async () => (await call('audit', { id })).slice(-SHOWN_ENTRIES).reverse());
</script>

<template>
  <div class="stack">
    <h3>{{ t.output }}</h3>
    <pre>{{ store.sessions.get(id)?.log || t.noOutput }}</pre>
    <h3>{{ t.audit }}</h3>
    <ErrorNote :error="audit.error" />
    <p v-for="({ time, kind, tool, detail }, index) in audit.value" :key="index">
      <code class="muted">{{ `${time} ` }}</code>
      <strong>{{ t.findings[kind] ?? kind }}</strong>
      {{ tool }}
      {{ detail }}
    </p>
  </div>
</template>
