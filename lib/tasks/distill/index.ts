export { type DistillOptions, distill } from './distill.js';
