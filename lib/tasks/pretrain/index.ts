export { type PretrainOptions, pretrainSchema } from './options.js';
export { type Pretrained, pretrain } from './pretrain.js';
export { chooseTokenTable } from './token-tables.js';
