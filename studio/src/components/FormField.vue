<script setup lang="ts">
import { useId } from 'vue';

defineProps<{ label: string; hint?: string; required?: boolean }>();
const id = useId();
</script>

<!-- The slot gets the attributes that tie its control to the label. -->
<template>
  <div class="field">
    <label :id="`${id}-label`" :for="id" :class="{ required }">{{ label }}</label>
    <slot
      :input="{ id, 'aria-required': required }"
      :group="{ role: 'group', 'aria-labelledby': `${id}-label` }"
    />
    <small v-if="hint" class="muted">{{ hint }}</small>
  </div>
</template>

<style scoped>
.field {
  display: flex;
  flex-direction: column;
  gap: 4px;
  min-width: 0;
  overflow-wrap: anywhere;
}
label {
  font-size: 13px;
  font-weight: 500;
}
.required::after {
  content: " *" / "";
  color: #d03050;
}
</style>
