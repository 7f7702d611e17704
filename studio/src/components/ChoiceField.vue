<script setup lang="ts" generic="Value extends string">
import { NRadioButton, NRadioGroup } from 'naive-ui';
import { useId } from 'vue';
import FormField from './FormField.vue';

defineProps<{ label: string; hint?: string; choices: Record<Value, string> }>();
const chosen = defineModel<Value>();
const name = useId();
</script>

<template>
  <FormField v-slot="{ group }" :label :hint>
    <NRadioGroup v-model:value="chosen" v-bind="group" :name>
      <NRadioButton v-for="(text, value) in choices" :key="value" :value :label="String(text)" />
    </NRadioGroup>
  </FormField>
</template>
