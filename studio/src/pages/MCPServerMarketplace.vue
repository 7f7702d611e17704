<script setup lang="ts">
import { NButton, NEmpty, NInput, NPagination, NRadioButton, NRadioGroup, NTag } from 'naive-ui';
import { computed, ref, shallowRef, watch } from 'vue';
import type { CatalogServer } from '#sdk';
import { call } from '../backend';
import ErrorNote from '../components/ErrorNote.vue';
import InstallDialog from '../components/InstallDialog.vue';
import ServerActions from '../components/ServerActions.vue';
import { phrase, t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { useTask } from '../task';

const PAGE_SIZE = 24;
const FILTERS = {
  all: () => true,
  installed: (server) => server.installed !== null,
  reviewed: (server) => server.reviewed,
  offline: (server) => !server.permissions.network,
} satisfies Record<string, (server: CatalogServer) => boolean>;

const store = useMcpStore();
const query = ref('');
const filter = ref<keyof typeof FILTERS>('all');
const page = ref(1);
const wanted = shallowRef<CatalogServer>();
const search = useTask<CatalogServer[] | undefined>();

watch([query, () => store.catalog], () =>
  search.run(async () => (query.value ? call('search', { query: query.value }) : undefined)),
);
const found = computed(() => (search.value ?? store.catalog).filter(FILTERS[filter.value]));
const shown = computed(() =>
  found.value.slice((page.value - 1) * PAGE_SIZE, page.value * PAGE_SIZE),
);
watch(
  () => found.value.length,
  () => {
    page.value = 1;
  },
);

function manage(id: string): void {
  store.selectedId = id;
  location.hash = 'manager';
}

function hue(id: string): number {
  return [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
}
</script>

<template>
  <div class="stack">
    <div>
      <h1>{{ t.pages.marketplace }}</h1>
      <p class="muted">{{ t.marketplaceNote }}</p>
    </div>
    <div class="row">
      <NInput
        v-model:value="query"
        class="search"
        clearable
        :placeholder="t.search"
        :input-props="{ 'aria-label': t.search }"
      />
      <NRadioGroup v-model:value="filter" name="filter">
        <NRadioButton v-for="(label, value) in t.filters" :key="value" :value :label />
      </NRadioGroup>
    </div>
    <ErrorNote :error="search.error" />
    <div v-if="found.length" class="cards">
      <article
        v-for="server in shown"
        :key="server.id"
        class="panel stack"
        :aria-label="server.title"
      >
        <div class="row">
          <span class="badge" :style="{ '--hue': hue(server.id) }" aria-hidden="true">
            {{ [...server.title].slice(0, 2).join('') }}
          </span>
          <div class="grow">
            <h2>{{ server.title }}</h2>
            <code class="muted">{{ server.installed ?? server.version }}</code>
          </div>
          <NTag v-if="server.installed" size="small" type="success" round :bordered="false">
            {{ t.filters.installed }}
          </NTag>
        </div>
        <p class="grow muted">{{ phrase(server.description) }}</p>
        <div class="row">
          <NTag size="small" type="primary" :bordered="false">{{ server.transport }}</NTag>
          <NTag size="small" :bordered="false">
            {{ server.package.registry === 'npm' ? 'npm' : 'PyPI' }}
          </NTag>
          <NTag v-if="server.permissions.files.length" size="small" :bordered="false">
            {{ t.tags.files }}
          </NTag>
          <NTag v-if="server.permissions.network" size="small" :bordered="false">
            {{ t.tags.network }}
          </NTag>
          <NTag v-if="!server.reviewed" size="small" type="warning" :bordered="false">
            {{ t.tags.unreviewed }}
          </NTag>
        </div>
        <div v-if="server.installed" class="row">
          <NButton size="small" type="primary" @click="manage(server.id)">{{ t.open }}</NButton>
          <ServerActions :id="server.id" :title="server.title" />
        </div>
        <NButton v-else size="small" type="primary" secondary @click="wanted = server">
          {{ t.install }}
        </NButton>
      </article>
    </div>
    <NEmpty v-else class="empty" :description="t.noMatch" />
    <NPagination
      v-if="found.length > PAGE_SIZE"
      v-model:page="page"
      :item-count="found.length"
      :page-size="PAGE_SIZE"
    />
    <InstallDialog v-if="wanted" :server="wanted" @close="wanted = undefined" />
  </div>
</template>

<style scoped>
.search {
  max-width: 380px;
}
.cards {
  display: grid;
  grid-template-columns: repeat(auto-fill, minmax(280px, 1fr));
  gap: 16px;
}
.badge {
  display: grid;
  place-items: center;
  width: 42px;
  height: 42px;
  border-radius: 10px;
  background: oklch(56% 0.13 var(--hue));
  color: #fff;
  font-size: 16px;
  font-weight: 600;
}
</style>
