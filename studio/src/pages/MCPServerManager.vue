<script setup lang="ts">
import { NButton, NEmpty, NTag } from 'naive-ui';
import { computed } from 'vue';
import type { ServerUpdate } from '#sdk';
import { call } from '../backend';
import ErrorNote from '../components/ErrorNote.vue';
import ServerDetail from '../components/ServerDetail.vue';
import { t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { usePolling, useTask } from '../task';

const STATE_COLORS = {
  starting: 'info',
  running: 'success',
  stopped: 'default',
  failed: 'error',
} as const;
const store = useMcpStore();
const chosen = computed(
  () => store.installed.find(({ id }) => id === store.selectedId) ?? store.installed[0],
);
const updates = useTask<ServerUpdate[]>();
usePolling(1500, store.refreshInstalled);

/** What the last check found, unless the server has changed since. */
function updateOf({ id, version }: { id: string; version: string }): ServerUpdate | undefined {
  return updates.value?.find((update) => update.id === id && update.installed === version);
}
</script>

<template>
  <div class="stack">
    <div class="row">
      <div class="grow">
        <h1>{{ t.pages.manager }}</h1>
        <p class="muted">{{ t.managerNote }}</p>
      </div>
      <span v-if="updates.value?.every(({ outdated, error }) => !outdated && !error)" class="muted">
        {{ t.upToDate }}
      </span>
      <NButton
        v-if="chosen"
        :loading="updates.busy"
        @click="updates.run(() => call('checkUpdates', {}))"
      >
        {{ t.checkUpdates }}
      </NButton>
    </div>
    <ErrorNote :error="updates.error" />
    <div v-if="chosen" class="split">
      <div class="panel list">
        <button
          v-for="server in store.installed"
          :key="server.id"
          type="button"
          class="choice"
          :aria-current="server === chosen"
          @click="store.selectedId = server.id"
        >
          <span class="row">
            <strong class="grow">{{ server.title }}</strong>
            <NTag
              size="small"
              round
              :bordered="false"
              :type="STATE_COLORS[store.stateOf(server.id)]"
            >
              {{ t.states[store.stateOf(server.id)] }}
            </NTag>
          </span>
          <span class="row">
            <small class="muted">{{ t.toolCount(server.tools.length) }}</small>
            <NTag v-if="server.blocked.length || server.findings.length" size="tiny" type="warning">
              {{ t.tags.flagged }}
            </NTag>
            <NTag v-if="updateOf(server)?.outdated" size="tiny" type="info">
              {{ t.tags.outdated }}
            </NTag>
          </span>
        </button>
      </div>
      <ServerDetail :key="chosen.id" :server="chosen" :update="updateOf(chosen)" />
    </div>
    <NEmpty v-else class="empty" :description="t.nothingInstalled">
      <template #extra>
        <NButton tag="a" href="#marketplace" type="primary">{{ t.browse }}</NButton>
      </template>
    </NEmpty>
  </div>
</template>

<style scoped>
.list {
  padding: 8px;
}
</style>
