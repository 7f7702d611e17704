<script setup lang="ts">
/** What a server may touch, what looked suspicious, and the approval of changed tools. */

import { NAlert, NButton } from 'naive-ui';
import type { Review } from '#api';
import type { InstalledServer } from '#sdk';
import { call } from '../backend';
import { t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { useTask } from '../task';
import ErrorNote from './ErrorNote.vue';
import PermissionList from './PermissionList.vue';
import ReviewList from './ReviewList.vue';

const { server } = defineProps<{ server: InstalledServer }>();
const store = useMcpStore();
const review = useTask<Review | undefined>();

function approve({ tools }: Review): void {
  review.run(async () => {
    await store.change(call('approve', { id: server.id, tools }));
    return undefined;
  });
}
</script>

<template>
  <div class="stack">
    <h3>{{ t.permissions }}</h3>
    <PermissionList :permissions="server.permissions" />
    <h3>{{ t.findingsTitle }}</h3>
    <NAlert v-if="server.blocked.length" type="error">
      {{ t.blocked(server.blocked.join(', ')) }}
    </NAlert>
    <p v-else-if="!server.findings.length" class="muted">{{ t.noFindings }}</p>
    <ReviewList :findings="(review.value ?? server).findings" :changes="review.value?.changes" />
    <ErrorNote :error="review.error" />
    <div class="row">
      <NButton
        v-if="review.value?.changes.length"
        type="warning"
        :loading="review.busy"
        @click="approve(review.value)"
      >
        {{ t.approve }}
      </NButton>
      <NButton
        v-else
        :loading="review.busy"
        @click="review.run(() => call('review', { id: server.id }))"
      >
        {{ t.review }}
      </NButton>
      <span v-if="review.value?.changes.length === 0" class="muted">{{ t.unchanged }}</span>
    </div>
  </div>
</template>
