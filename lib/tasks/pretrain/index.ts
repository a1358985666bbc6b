export { type PretrainOptions, pretrainSchema } from './options.js';
export { type Pretrained, pretrain } from './pretrain.js';
export { ENCODER_FOLDER } from './store.js';
export { chooseTokenTable } from './token-tables.js';
