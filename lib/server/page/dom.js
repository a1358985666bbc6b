// Text reaches the page only as text nodes, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} [Tag='div']
 * @param {string} id
 * @param {Tag} [tag] What the element is expected to be.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function byId(id, tag) {
  const found = document.querySelector(`${tag ?? ''}#${id}`);
  if (!found) throw new Error(`The page has no ${id}.`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {unknown} [error] With none, the last one is taken away. */
export function showProblem(error) {
  const problem = byId('problem');
  problem.hidden = error === undefined;
  problem.textContent = error instanceof Error ? error.message : String(error ?? '');
}

/**
 * @param {string} id
 * @param {() => unknown} action
 */
export function onClick(id, action) {
  byId(id, 'button').addEventListener('click', () => attempt(action));
}

/** @param {() => unknown} action */
export async function attempt(action) {
  showProblem();
  try {
    await action();
  } catch (error) {
    showProblem(error);
  }
}

/** @type {{ message: string }[]} */
const running = [];

function drawBusy() {
  byId('busy').textContent = running.at(-1)?.message ?? '';
  document.body.ariaBusy = String(running.length > 0);
  for (const button of document.querySelectorAll('#intake button'))
    button.toggleAttribute('disabled', running.length > 0);
}

/**
 * Says what the page is doing, and takes no new input from its buttons meanwhile.
 * @template Result
 * @param {string} message
 * @param {() => Promise<Result>} work
 */
export async function busy(message, work) {
  const task = { message };
  running.push(task);
  drawBusy();
  try {
    return await work();
  } finally {
    running.splice(running.indexOf(task), 1);
    drawBusy();
  }
}

/** @param {number} fraction */
export function percent(fraction) {
  return `${Math.floor(100 * fraction)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
