<script setup lang="ts">
import { NAlert } from 'naive-ui';

defineProps<{ error: Error | undefined }>();
</script>

<template>
  <NAlert v-if="error" type="error">
    <div class="row">
      <p class="grow">{{ error.message }}</p>
      <slot />
    </div>
  </NAlert>
</template>

<style scoped>
p {
  max-height: 240px;
  overflow: auto;
  white-space: pre-wrap;
}
</style>
