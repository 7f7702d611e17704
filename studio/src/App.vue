<script setup lang="ts">
import { darkTheme, enUS, NButton, NConfigProvider, NSpin, zhCN } from 'naive-ui';
import { computed, ref, watchEffect } from 'vue';
import ErrorNote from './components/ErrorNote.vue';
import MCPServerBuilder from './pages/MCPServerBuilder.vue';
import MCPServerManager from './pages/MCPServerManager.vue';
import MCPServerMarketplace from './pages/MCPServerMarketplace.vue';
import { isChinese, isDark, t } from './preferences';
import { useMcpStore } from './stores/mcp';

const PAGES = {
  marketplace: MCPServerMarketplace,
  manager: MCPServerManager,
  builder: MCPServerBuilder,
};
const NAMES = Object.keys(PAGES) as (keyof typeof PAGES)[];
const store = useMcpStore();
const page = ref<keyof typeof PAGES>('marketplace');

function navigate(): void {
  page.value = NAMES.find((name) => location.hash === `#${name}`) ?? 'marketplace';
  store.refresh();
}
navigate();
addEventListener('hashchange', navigate);

watchEffect(() => {
  document.documentElement.lang = isChinese.value ? 'zh-CN' : 'en';
  document.documentElement.classList.toggle('dark', isDark.value);
});

const overrides = computed(() => {
  const [primaryColor, hover] = isDark.value ? ['#98a2ff', '#b3baff'] : ['#4f5bd5', '#6772e5'];
  return {
    common: {
      primaryColor,
      primaryColorHover: hover,
      primaryColorSuppl: hover,
      primaryColorPressed: primaryColor,
      borderRadius: '6px',
    },
  };
});
</script>

<template>
  <NConfigProvider
    :theme="isDark ? darkTheme : null"
    :theme-overrides="overrides"
    :locale="isChinese ? zhCN : enUS"
  >
    <header class="top">
      <strong class="row"><img src="/icon.svg" alt="" width="26" height="26">MCP Studio</strong>
      <nav>
        <a
          v-for="name in NAMES"
          :key="name"
          :href="`#${name}`"
          :aria-current="page === name ? 'page' : undefined"
        >
          {{ t.pages[name] }}
        </a>
      </nav>
      <NButton quaternary size="small" @click="isChinese = !isChinese">
        {{ isChinese ? 'English' : '中文' }}
      </NButton>
      <NButton quaternary size="small" @click="isDark = !isDark">
        {{ isDark ? t.light : t.dark }}
      </NButton>
    </header>
    <main class="stack">
      <ErrorNote :error="store.loading.error">
        <NButton size="small" @click="store.refresh">{{ t.retry }}</NButton>
      </ErrorNote>
      <component :is="PAGES[page]" v-if="store.isLoaded" />
      <NSpin v-else-if="store.loading.busy" class="empty" />
    </main>
  </NConfigProvider>
</template>

<style scoped>
.top {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 0 8px;
  padding: 0 24px;
  background: var(--panel);
  border-bottom: 1px solid var(--line);
}
strong {
  margin-right: 24px;
  font-size: 16px;
}
nav {
  display: flex;
  flex: 1;
}
nav a {
  padding: 15px 14px 13px;
  border-bottom: 2px solid transparent;
  color: var(--muted);
  font-weight: 500;
  text-decoration: none;
  white-space: nowrap;
}
nav a[aria-current] {
  border-color: var(--accent);
  color: var(--accent);
}
main {
  max-width: 1400px;
  margin: auto;
  padding: 24px;
}
</style>
