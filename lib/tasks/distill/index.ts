export { type DistillOptions, distill, distillSchema } from './distill.js';
