<script setup lang="ts">
/** The palette and the list of definitions. All that dragging does, a button does too. */

import { NButton } from 'naive-ui';
import { nextTick, ref, toRaw } from 'vue';
import type { DraftItem } from '#api';
import { t } from '../preferences';
import { freeName, KINDS, newItem } from './draft';
import ItemEditor from './ItemEditor.vue';

const items = defineModel<DraftItem[]>({ required: true });
const opened = ref(items.value[0]);
/** The position before which a drop would land. */
const gap = ref<number>();
let dragged: DraftItem | DraftItem['kind'] | undefined;

// An item keeps its elements as it moves or is renamed.
const keys = new WeakMap<DraftItem, symbol>();
function keyOf(item: DraftItem): symbol {
  const key = keys.get(toRaw(item)) ?? Symbol();
  keys.set(toRaw(item), key);
  return key;
}

function add(kind: DraftItem['kind'], position = items.value.length): void {
  opened.value = newItem(kind, freeName(kind, items.value));
  items.value.splice(position, 0, opened.value);
}

async function move(from: number, to: number): Promise<void> {
  if (to < 0 || to >= items.value.length) return;
  const focused = document.activeElement as HTMLElement | null;
  items.value.splice(to, 0, ...items.value.splice(from, 1));
  await nextTick();
  focused?.focus();
}

function startDrag(event: DragEvent, what: typeof dragged): void {
  dragged = what;
  // Firefox starts no drag without data.
  event.dataTransfer?.setData('application/x-mcp-studio', '');
}

function dragOver(event: DragEvent): void {
  if (!dragged) return;
  event.preventDefault();
  const headers = (event.currentTarget as HTMLElement).querySelectorAll('li > .handle');
  const boxes = Array.from(headers, (header) => header.getBoundingClientRect());
  gap.value = boxes.filter(({ top, height }) => top + height / 2 < event.clientY).length;
}

function drop(event: DragEvent): void {
  dragOver(event);
  if (!dragged || gap.value === undefined) return;
  if (typeof dragged === 'string') {
    add(dragged, gap.value);
  } else {
    const from = items.value.indexOf(dragged);
    move(from, gap.value > from ? gap.value - 1 : gap.value);
  }
  endDrag();
}

function endDrag(): void {
  dragged = undefined;
  gap.value = undefined;
}
</script>

<template>
  <div class="stack">
    <div class="row">
      <button
        v-for="kind in KINDS"
        :key="kind"
        class="panel grow palette"
        type="button"
        draggable="true"
        :style="{ color: `var(--${kind})` }"
        :aria-label="t.add[kind]"
        @dragstart="startDrag($event, kind)"
        @dragend="endDrag"
        @click="add(kind)"
      >
        {{ `＋ ${t.kinds[kind]}` }}
      </button>
    </div>
    <ol
      class="stack"
      :aria-label="t.definitions"
      @dragenter="dragOver"
      @dragover="dragOver"
      @dragleave="gap = undefined"
      @drop="drop"
      @dragend="endDrag"
    >
      <li
        v-for="(item, index) in items"
        :key="keyOf(item)"
        class="panel"
        :class="{ gap: gap === index }"
        :style="{ '--kind': `var(--${item.kind})` }"
        :aria-label="item.name"
      >
        <!-- biome-ignore lint/a11y/noStaticElementInteractions: its buttons do what dragging does -->
        <div class="row handle" draggable="true" @dragstart="startDrag($event, item)">
          <span class="grip" aria-hidden="true" />
          <button
            type="button"
            class="choice grow"
            :aria-expanded="opened === item"
            @click="opened = opened === item ? undefined : item"
          >
            <small>{{ `${t.kinds[item.kind]} ` }}</small>
            <strong>{{ item.name }}</strong>
          </button>
          <NButton quaternary size="tiny" :aria-label="t.moveUp" @click="move(index, index - 1)">
            ↑
          </NButton>
          <NButton quaternary size="tiny" :aria-label="t.moveDown" @click="move(index, index + 1)">
            ↓
          </NButton>
          <NButton quaternary size="tiny" :aria-label="t.remove" @click="items.splice(index, 1)">
            ✕
          </NButton>
        </div>
        <ItemEditor v-if="opened === item" class="editor" :model-value="item" />
      </li>
      <li class="target muted" :class="{ gap: gap === items.length }">{{ t.dropHere }}</li>
    </ol>
  </div>
</template>

<style scoped>
.palette {
  padding: 12px;
  font: inherit;
  font-weight: 600;
  text-align: center;
  cursor: grab;
}
.palette:hover {
  border-color: currentColor;
}
ol {
  padding: 0;
  list-style: none;
}
li.panel {
  padding: 0;
  border-left: 3px solid var(--kind);
}
.handle {
  gap: 4px;
  padding: 4px 10px;
  cursor: grab;
}
.handle small {
  margin-right: 4px;
  color: var(--kind);
}
.grip {
  width: 10px;
  height: 15px;
  background: radial-gradient(circle, var(--muted) 1px, transparent 1.5px) 0 0 / 5px 5px;
}
.editor {
  padding: 4px 16px 16px;
}
.target {
  padding: 28px 16px;
  border: 1.5px dashed var(--line);
  border-radius: 10px;
  text-align: center;
}
.target:only-child {
  padding: 120px 16px;
}
.gap {
  box-shadow: 0 -7px 0 -4px var(--accent);
}
</style>
