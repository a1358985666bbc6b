// Says which model the server has now. A reload can replace it while the page is open.
import { ask } from './api.js';
import { desk } from './desk.js';
import { byId, counted } from './dom.js';

/** @import { PredictorInfo } from './types.js' */

const CHECK_MS = 30_000;

export async function showModel() {
  /** @type {PredictorInfo} */
  const { modelId, concepts, calibrated } = await ask('model');
  const confidences = calibrated ? 'calibrated' : 'confidences are not calibrated';
  byId('model').textContent = `Model ${modelId} · ${counted(concepts, 'concept')} · ${confidences}`;
  const other = desk.review?.items.find(({ answer }) => answer.modelId !== modelId)?.answer.modelId;
  byId('other-model').hidden = other === undefined;
  byId('other-model').textContent =
    `This work has answers from model ${other}, which the server no longer runs.`;
}

/** A failure is left for the reviewer's next request to report. */
export async function checkModel() {
  if (!document.hidden) await showModel().catch(() => {});
}

addEventListener('focus', checkModel);
setInterval(checkModel, CHECK_MS);
