<script setup lang="ts">
import { NAlert, NButton } from 'naive-ui';
import type { ClientName } from '#api';
import type { InstalledServer } from '#sdk';
import { call } from '../backend';
import { t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { useTask } from '../task';
import ErrorNote from './ErrorNote.vue';

const CLIENTS: Record<ClientName, string> = {
  'claude-desktop': 'Claude Desktop',
  'claude-code': 'Claude Code',
  cursor: 'Cursor',
  vscode: 'VS Code',
};
const { server } = defineProps<{ server: InstalledServer }>();
const store = useMcpStore();
const adding = useTask<string>();

function add(client: ClientName): void {
  adding.run(() => store.change(call('addToClient', { id: server.id, client })));
}
</script>

<template>
  <div class="stack">
    <p class="muted">{{ t.clientsNote }}</p>
    <div class="row">
      <NButton
        v-for="(title, client) in CLIENTS"
        :key="client"
        :disabled="adding.busy"
        @click="add(client)"
      >
        {{ t.addTo(title) }}
      </NButton>
    </div>
    <ErrorNote :error="adding.error" />
    <NAlert v-if="adding.value" type="success">{{ t.added }}</NAlert>
    <ul>
      <li v-for="file in server.clients" :key="file"><code>{{ file }}</code></li>
    </ul>
  </div>
</template>
