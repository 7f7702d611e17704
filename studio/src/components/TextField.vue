<script setup lang="ts">
import { NInput } from 'naive-ui';
import FormField from './FormField.vue';

defineProps<{
  label: string;
  hint?: string;
  required?: boolean;
  placeholder?: string;
  /** Makes it a text area of at least this height. */
  rows?: number;
  secret?: boolean;
}>();
const text = defineModel<string>();
</script>

<template>
  <FormField v-slot="{ input }" :label :hint :required>
    <NInput
      :value="text ?? ''"
      :type="secret ? 'password' : rows ? 'textarea' : 'text'"
      :autosize="rows ? { minRows: rows, maxRows: 12 } : undefined"
      :placeholder="placeholder ?? ''"
      :input-props="{ ...input, spellcheck: false, autocomplete: secret ? 'new-password' : 'off' }"
      @update:value="text = $event"
    />
  </FormField>
</template>
