/** What the marketplace and the manager share: the catalog, and what is installed and running. */

import { defineStore } from 'pinia';
import { ref, shallowRef } from 'vue';
import type { SessionStatus } from '#api';
import type { CatalogServer, InstalledServer } from '#sdk';
import { call } from '../backend';
import { useTask } from '../task';

export const useMcpStore = defineStore('mcp', () => {
  const catalog = shallowRef<CatalogServer[]>([]);
  const installed = shallowRef<InstalledServer[]>([]);
  const sessions = shallowRef(new Map<string, SessionStatus>());
  const selectedId = ref<string>();
  const isLoaded = ref(false);
  const loading = useTask();

  async function refreshInstalled(): Promise<void> {
    const [servers, statuses] = await Promise.all([call('installed', {}), call('sessions', {})]);
    installed.value = servers;
    sessions.value = new Map(Object.entries(statuses));
  }

  function refresh(): Promise<void> {
    return loading.run(async () => {
      [catalog.value] = await Promise.all([call('search', { query: '' }), refreshInstalled()]);
      isLoaded.value = true;
    });
  }

  /** Whether it works or fails, a change may have altered any of the above. */
  function change<Value>(work: Promise<Value>): Promise<Value> {
    return work.finally(refresh);
  }

  function stateOf(id: string): SessionStatus['state'] {
    return sessions.value.get(id)?.state ?? 'stopped';
  }

  return {
    catalog,
    installed,
    sessions,
    selectedId,
    isLoaded,
    loading,
    refresh,
    refreshInstalled,
    change,
    stateOf,
  };
});
