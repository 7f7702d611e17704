<script setup lang="ts">
/** Installs or updates a server, or changes its settings: to the registry these are one act. */

import { NAlert, NButton, NCheckbox, NModal, NSpin } from 'naive-ui';
import { computed, reactive, ref, shallowRef, watch } from 'vue';
import type { InstallRequest, Plan, Review } from '#api';
import type { CatalogServer, ServerSetting } from '#sdk';
import { BackendError, call } from '../backend';
import { phrase, t } from '../preferences';
import { useMcpStore } from '../stores/mcp';
import { usePolling, useTask } from '../task';
import ChoiceField from './ChoiceField.vue';
import ErrorNote from './ErrorNote.vue';
import PermissionList from './PermissionList.vue';
import ReviewList from './ReviewList.vue';
import TextField from './TextField.vue';

const { server, version } = defineProps<{ server: CatalogServer; version?: string }>();
const emit = defineEmits<{ close: [] }>();
const store = useMcpStore();
const { id, settings } = server;
const earlier = store.installed.find((each) => each.id === id);
const action = version ? 'update' : earlier ? 'save' : 'install';

/** Only what the user touched is sent, so a saved secret stays without ever reaching the page. */
const edits = reactive(new Map<string, string>());
const allowUnsandboxed = ref(false);
const lacksSandbox = ref(false);

/** Many entries declare no permissions, so the user may add the network. */
const declaresNothing = !server.permissions.network && !server.permissions.files.length;
const network = ref(earlier?.permissions.network ?? false);

/** `allow` replaces earlier grants. With nothing declared, those are all the files that it has. */
function allow(): InstallRequest['allow'] {
  if (!declaresNothing) return undefined;
  const paths = (access: string): string[] =>
    (earlier?.permissions.files ?? [])
      .filter((each) => each.access === access)
      .map(({ path }) => path);
  return { read: paths('read-only'), write: paths('read-write'), network: network.value };
}

const isSaved = ({ name }: ServerSetting): boolean => earlier?.config[name] !== undefined;

function shown({ name, secret, choices, default: preset }: ServerSetting): string {
  const saved = secret ? undefined : earlier?.config[name];
  return edits.get(name) ?? [saved ?? (choices.length ? preset : '')].flat().join('\n');
}

const missing = computed(() =>
  settings.filter(
    (each) => each.required && each.default === null && !(edits.get(each.name) ?? isSaved(each)),
  ),
);
const request = computed((): InstallRequest => {
  const config = settings.flatMap(({ name, repeated }) => {
    const text = edits.get(name);
    return text === undefined ? [] : [[name, repeated ? text.split('\n') : text]];
  });
  return {
    config: Object.fromEntries(config),
    version: version ?? earlier?.version,
    allow: allow(),
    allowUnsandboxed: allowUnsandboxed.value,
  };
});

const plan = useTask<Plan | undefined>();
const review = shallowRef<Review | null>(null);
watch(
  request,
  async () => {
    review.value = null;
    await plan.run(async () =>
      missing.value.length ? undefined : call('plan', { id, request: request.value }),
    );
    lacksSandbox.value ||= plan.error instanceof BackendError && plan.error.kind === 'refused';
  },
  { immediate: true },
);

const installing = useTask();
const steps = shallowRef<string[]>([]);
usePolling(250, async () => {
  if (installing.busy) steps.value = await call('progress', { id });
});

function install({ permissions: approved }: Plan): void {
  steps.value = [];
  installing.run(async () => {
    const params = { id, request: request.value, approved, tools: review.value?.tools };
    review.value = (await store.change(call('install', params))).review;
    if (!review.value) emit('close');
  });
}
</script>

<template>
  <NModal
    show
    preset="card"
    class="dialog"
    :title="t.dialogs[action](server.title)"
    :closable="!installing.busy"
    :mask-closable="false"
    :close-on-esc="!installing.busy"
    @update:show="emit('close')"
  >
    <div class="stack">
      <code class="muted">{{ server.package.name }} {{ request.version ?? server.version }}</code>
      <NAlert v-if="!(plan.value ?? server).reviewed" type="warning">
        {{ t.unreviewedWarning }}
      </NAlert>
      <div class="stack" :inert="installing.busy">
        <template v-for="setting in settings" :key="setting.name">
          <ChoiceField
            v-if="setting.choices.length"
            :label="setting.name"
            :hint="phrase(setting.description)"
            :choices="Object.fromEntries(setting.choices.map((choice) => [choice, phrase(choice)]))"
            :model-value="shown(setting)"
            @update:model-value="edits.set(setting.name, $event ?? '')"
          />
          <TextField
            v-else
            :label="setting.name"
            :hint="
              [phrase(setting.description), setting.repeated && t.onePerLine]
                .filter(Boolean)
                .join(' · ')
            "
            :required="setting.required && setting.default === null"
            :secret="setting.secret"
            :rows="setting.repeated ? 2 : undefined"
            :placeholder="
              setting.secret && isSaved(setting) && !edits.has(setting.name) ? t.secretKept : ''
            "
            :model-value="shown(setting)"
            @update:model-value="edits.set(setting.name, $event ?? '')"
          />
        </template>
        <NCheckbox
          v-if="declaresNothing && (earlier || !server.reviewed)"
          v-model:checked="network"
        >
          {{ t.allowNetwork }}
        </NCheckbox>
        <p v-else-if="earlier && !settings.length" class="muted">{{ t.noSettings }}</p>
      </div>
      <section class="panel stack" :aria-label="t.permissions">
        <h3>{{ t.permissions }}</h3>
        <PermissionList :permissions="(plan.value ?? server).permissions" />
        <template v-if="plan.value">
          <p class="muted">
            {{ t.sandbox(plan.value.sandbox.name, plan.value.sandbox.gaps.map(phrase)) }}
          </p>
          <NAlert v-if="earlier && plan.value.widens" type="warning">{{ t.widens }}</NAlert>
        </template>
      </section>
      <NCheckbox v-if="lacksSandbox" v-model:checked="allowUnsandboxed">
        {{ t.allowUnsandboxed }}
      </NCheckbox>
      <ErrorNote :error="plan.error ?? (installing.busy ? undefined : installing.error)" />
      <template v-if="review">
        <p>{{ t.reviewFirst }}</p>
        <ReviewList :findings="review.findings" :changes="earlier && review.changes" />
      </template>
      <div v-if="installing.busy" role="status">
        <p v-for="step in steps.slice(0, -1)" :key="step" class="muted">
          {{ `✓ ${t.step(phrase(step))}` }}
        </p>
        <p class="row">
          <NSpin :size="14" />
          {{ t.step(phrase(steps.at(-1) ?? '…')) }}
        </p>
      </div>
      <div class="row">
        <span class="grow muted">
          {{ missing.length ? t.needs(missing.map(({ name }) => name).join(', ')) : '' }}
        </span>
        <NButton :disabled="installing.busy" @click="emit('close')">{{ t.cancel }}</NButton>
        <NButton
          type="primary"
          :disabled="!plan.value || plan.busy || installing.busy"
          @click="plan.value && install(plan.value)"
        >
          {{ review ? t.approve : t.confirm[action] }}
        </NButton>
      </div>
    </div>
  </NModal>
</template>
