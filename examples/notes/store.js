// Notes as Markdown files in one folder: `<id>.md`, whose first heading is its title.
const { mkdir, readdir, readFile, unlink, writeFile } = require('node:fs/promises');
const path = require('node:path');

/** @typedef {{ id: string, title: string, text: string }} Note */

class NoteStore {
  /** @param {string} folder */
  constructor(folder) {
    this.folder = folder;
  }

  /** @returns {Promise<string[]>} */
  async ids() {
    await mkdir(this.folder, { recursive: true });
    const entries = await readdir(this.folder, { withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile() && entry.name.endsWith('.md'));
    return files.map((file) => file.name.slice(0, -'.md'.length)).sort();
  }

  /**
   * Only an id that the folder lists is read, so none can name a path outside it.
   * @param {string} id
   * @returns {Promise<Note | undefined>}
   */
  async get(id) {
    return (await this.ids()).includes(id) ? this.#read(id) : undefined;
  }

  /**
   * Notes that hold every word of `query`, in any case.
   * @param {string} query
   * @param {number} limit
   * @returns {Promise<Note[]>}
   */
  async search(query, limit) {
    const words = query.toLowerCase().split(/\s+/);
    const found = [];
    for (const id of await this.ids()) {
      const note = await this.#read(id);
      const text = note.text.toLowerCase();
      if (words.every((word) => text.includes(word))) found.push(note);
      if (found.length === limit) break;
    }
    return found;
  }

  /**
   * Saves a new note and gives its id. An earlier one with the same title is never replaced.
   * @param {string} title
   * @param {string} body
   * @returns {Promise<string>}
   */
  async add(title, body) {
    await mkdir(this.folder, { recursive: true });
    const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['note'];
    const slug = Array.from(words.join('-')).slice(0, 50).join('');
    for (let copy = 1; ; copy++) {
      const id = copy === 1 ? slug : `${slug}-${copy}`;
      try {
        await writeFile(this.#file(id), `# ${title}\n\n${body}\n`, { flag: 'wx' });
        return id;
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') throw error;
      }
    }
  }

  /** @param {Note} note */
  async remove(note) {
    await unlink(this.#file(note.id));
  }

  /**
   * @param {string} id
   * @returns {Promise<Note>}
   */
  async #read(id) {
    const text = new TextDecoder().decode(await readFile(this.#file(id)));
    return { id, title: text.match(/^# (.+)/m)?.[1].trim() ?? id, text };
  }

  /** @param {string} id */
  #file(id) {
    return path.join(this.folder, `${id}.md`);
  }
}

module.exports = { NoteStore };
