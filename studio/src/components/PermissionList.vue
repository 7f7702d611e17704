<script setup lang="ts">
import type { ServerPermissions } from '#sdk';
import { t } from '../preferences';

defineProps<{ permissions: ServerPermissions }>();
</script>

<template>
  <ul>
    <li>{{ t.ownData }}</li>
    <li v-for="{ path, access } in permissions.files" :key="path + access">
      <strong>{{ `${t.access[access]} ` }}</strong>
      <code>{{ path }}</code>
    </li>
    <li v-if="permissions.network"><strong>{{ t.network }}</strong></li>
    <li v-else>{{ t.noNetwork }}</li>
    <li v-if="permissions.environment.length">
      {{ t.variables }}
      <code>{{ permissions.environment.join(', ') }}</code>
    </li>
  </ul>
</template>
