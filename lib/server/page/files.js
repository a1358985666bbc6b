// Opens files. The table options belong to the last file, and start afresh with the next.
import { busy, byId } from './dom.js';
import { addFile } from './intake.js';
import { forgetJob, openJob } from './jobs.js';
import { readLog } from './store.js';

/** @import { ColumnChoice } from './types.js' */

const [panel, form] = [byId('table-options', 'details'), byId('reading', 'form')];
const columnField = byId('textColumn', 'select');

/** @type {{ file: File, job?: number } | undefined} */
let last;

/** @param {ColumnChoice[]} choices */
function listColumns(choices) {
  const options = choices.map(({ number, name, example }) => {
    const label = `${number}: ${name}${example ? ` ("${example}")` : ''}`;
    return new Option(label, String(number), false, String(number) === columnField.value);
  });
  columnField.replaceChildren(new Option('detect', ''), ...options);
}

/** Reads the last file with the options as they are now. That replaces its earlier reading, unless it has decisions. */
export async function readAgain() {
  const reading = last;
  if (!reading) return;
  const { file, job: earlier } = reading;
  const given = [...new FormData(form)].filter(([, value]) => value !== '');
  const options = Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
  const { id, columns } = await busy(`Reading ${file.name}…`, () => addFile(file, options)).catch((error) => {
    panel.open = true;
    if (error.cause?.choices) listColumns(error.cause.choices);
    throw error;
  });
  listColumns(columns.map((name, at) => ({ number: at + 1, name })));
  reading.job = id;
  if (earlier !== undefined && (await readLog(earlier)).length === 0) await forgetJob(earlier);
  await openJob(id);
}

/**
 * @param {File} file
 * @param {string} holds `phrases` or `posts`.
 */
export function openFile(file, holds) {
  last = { file };
  form.reset();
  listColumns([]);
  byId('holds', 'select').value = holds;
  byId('file-name').textContent = file.name;
  Object.assign(panel, { hidden: false, open: false });
  return readAgain();
}
