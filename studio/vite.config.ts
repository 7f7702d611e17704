import vue from '@vitejs/plugin-vue';
import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [vue()],
  // Electron loads the pages from a file.
  base: './',
  build: {
    outDir: '../bindings-node/lib/studio/pages',
    emptyOutDir: true,
    // The local server serves one flat folder.
    assetsDir: '',
    license: { fileName: 'LICENSES.md' },
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
  },
});
