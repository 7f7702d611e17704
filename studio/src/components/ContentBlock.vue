<script setup lang="ts">
/** A content block or a resource's contents. Nothing in it is markup, and nothing is fetched. */

import { computed } from 'vue';
import type { JsonObject } from '#sdk';

const props = defineProps<{ block: object }>();

const view = computed(() => {
  const block: JsonObject = Object(props.block);
  const { text, data, blob, mimeType, role }: JsonObject = { ...block, ...Object(block.resource) };
  const [, media] = /^(image|audio)\/[\w.+-]+$/.exec(String(mimeType)) ?? [];
  const bytes = data ?? blob;
  return {
    role,
    media: typeof bytes === 'string' && media,
    label: String(mimeType),
    source: `data:${mimeType};base64,${bytes}`,
    text: typeof text === 'string' ? text : JSON.stringify(block, null, 2),
  };
});
</script>

<template>
  <div>
    <small v-if="view.role" class="muted">{{ view.role }}</small>
    <img v-if="view.media === 'image'" :src="view.source" :alt="view.label">
    <audio v-else-if="view.media === 'audio'" :src="view.source" controls />
    <pre v-else>{{ view.text }}</pre>
  </div>
</template>

<style scoped>
img {
  display: block;
  max-width: 100%;
}
</style>
