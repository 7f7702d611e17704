<script setup lang="ts">
/** The buttons for an installed server's settings and its removal. */

import { NButton, NCheckbox, NModal } from 'naive-ui';
import { computed, ref } from 'vue';
import { call } from '../backend';
import { t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { useTask } from '../task';
import ErrorNote from './ErrorNote.vue';
import InstallDialog from './InstallDialog.vue';

const { id, title } = defineProps<{ id: string; title: string }>();
const store = useMcpStore();
const entry = computed(() => store.catalog.find((each) => each.id === id));
const open = ref<'settings' | 'uninstall'>();
const purge = ref(false);
const removing = useTask();

function uninstall(): void {
  removing.run(() => store.change(call('uninstall', { id, purge: purge.value })));
}
</script>

<template>
  <NButton size="small" :disabled="!entry" @click="open = 'settings'">{{ t.settings }}</NButton>
  <NButton size="small" quaternary type="error" @click="open = 'uninstall'">
    {{ t.uninstall }}
  </NButton>
  <InstallDialog v-if="open === 'settings' && entry" :server="entry" @close="open = undefined" />
  <NModal
    :show="open === 'uninstall'"
    preset="card"
    class="dialog"
    :title="t.dialogs.uninstall(title)"
    @update:show="open = undefined"
  >
    <div class="stack">
      <p>{{ t.uninstallNote }}</p>
      <NCheckbox v-model:checked="purge">{{ t.purge }}</NCheckbox>
      <ErrorNote :error="removing.error" />
      <div class="row">
        <span class="grow" />
        <NButton @click="open = undefined">{{ t.cancel }}</NButton>
        <NButton type="error" :loading="removing.busy" @click="uninstall">
          {{ t.uninstall }}
        </NButton>
      </div>
    </div>
  </NModal>
</template>
