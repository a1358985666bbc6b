export { type DistillOptions, distillFrom } from './distill.js';
