<script setup lang="ts">
import { NAlert, NButton, NEmpty, NTabPane, NTabs } from 'naive-ui';
import { computed, ref } from 'vue';
import type { InstalledServer, ServerUpdate } from '#sdk';
import { call } from '../backend';
import { t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { useTask } from '../task';
import ErrorNote from './ErrorNote.vue';
import InstallDialog from './InstallDialog.vue';
import ServerActions from './ServerActions.vue';
import ServerClients from './ServerClients.vue';
import ServerExplorer from './ServerExplorer.vue';
import ServerLogs from './ServerLogs.vue';
import ServerSecurity from './ServerSecurity.vue';

const TABS = ['explore', 'security', 'logs', 'clients'] as const;
const { server, update } = defineProps<{ server: InstalledServer; update?: ServerUpdate }>();
const store = useMcpStore();
const isRunning = computed(() => store.stateOf(server.id) === 'running');
const entry = computed(() => store.catalog.find(({ id }) => id === server.id));
const versions = computed(() => {
  const offered = update?.outdated ? [update.catalog, update.latest ?? update.catalog] : [];
  return [...new Set(offered)].filter((version) => version !== server.version);
});
const tab = ref<(typeof TABS)[number]>('explore');
const wantedVersion = ref<string>();
const switching = useTask();

function toggle(): void {
  switching.run(() => store.change(call(isRunning.value ? 'stop' : 'start', { id: server.id })));
}

/** The library's tabs answer only to the mouse. */
function tabProps(name: (typeof TABS)[number]): object {
  const onKeydown = ({ key }: KeyboardEvent): void => {
    if (key === 'Enter' || key === ' ') tab.value = name;
  };
  return { role: 'tab', tabindex: 0, 'aria-selected': tab.value === name, onKeydown };
}
</script>

<template>
  <section class="panel stack">
    <div class="row">
      <h2 class="grow">{{ server.title }} <code class="muted">{{ server.version }}</code></h2>
      <NButton
        size="small"
        :type="isRunning ? 'default' : 'primary'"
        :loading="switching.busy"
        @click="toggle"
      >
        {{ isRunning ? t.stop : t.start }}
      </NButton>
      <ServerActions :id="server.id" :title="server.title" />
    </div>
    <ErrorNote :error="switching.error" />
    <NAlert v-if="update?.error" type="warning">{{ update.error }}</NAlert>
    <div v-if="versions.length" class="row">
      <NButton
        v-for="version in versions"
        :key="version"
        size="small"
        secondary
        type="info"
        @click="wantedVersion = version"
      >
        {{ t.updateTo(version) }}
      </NButton>
    </div>
    <InstallDialog
      v-if="wantedVersion && entry"
      :server="entry"
      :version="wantedVersion"
      @close="wantedVersion = undefined"
    />
    <!-- The key has the underline measured again in another language. -->
    <NTabs :key="t.tabs.explore" v-model:value="tab" type="line">
      <NTabPane
        v-for="name in TABS"
        :key="name"
        :name
        :tab="t.tabs[name]"
        :tab-props="tabProps(name)"
      >
        <ServerSecurity v-if="name === 'security'" :server />
        <ServerLogs v-else-if="name === 'logs'" :id="server.id" />
        <ServerClients v-else-if="name === 'clients'" :server />
        <ServerExplorer v-else-if="isRunning" :id="server.id" />
        <NEmpty v-else class="empty" :description="t.startToExplore" />
      </NTabPane>
    </NTabs>
  </section>
</template>
