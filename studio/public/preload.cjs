// An Electron preload script, which gives the pages their one way to the main process.
const { contextBridge, ipcRenderer } = require('electron');

contextBridge.exposeInMainWorld('mcpStudio', {
  /** @param {unknown} request */
  send: (request) => ipcRenderer.invoke('mcp-sdk:studio', request),
});
