<script setup lang="ts">
import { NAlert } from 'naive-ui';
import type { Review } from '#api';
import { t } from '../preferences';

defineProps<{ findings: Review['findings']; changes?: Review['changes'] }>();

const DIFF_CLASSES: Record<string, string> = { '+': 'added', '-': 'removed' };

/** What a person approves must be what they can see. */
function visible(text: string): string {
  return text.replace(
    /[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
}
</script>

<template>
  <NAlert
    v-for="({ kind, tool, detail }, index) in findings"
    :key="index"
    type="warning"
    :title="visible([t.findings[kind] ?? kind, tool].filter(Boolean).join(' · '))"
  >
    <p>{{ visible(detail) }}</p>
  </NAlert>
  <div v-for="({ tool, kind, diff }, index) in changes" :key="index">
    <h3>{{ `${visible(tool)} · ${t.changes[kind]}` }}</h3>
    <pre
    ><div v-for="(line, row) in visible(diff).split('\n')" :key="row" :class="DIFF_CLASSES[line.charAt(0)]">{{ line }}</div></pre>
  </div>
</template>

<style scoped>
.added {
  background: #18a05830;
}
.removed {
  background: #d0305030;
}
</style>
