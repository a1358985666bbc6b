// Runs after `npm test`, so that its last lines say which tests were skipped and how to run them.
import { adviceOnMissingPrograms } from './programs.js';

if (!process.env.CI)
  console.log('Tests that need a GPU, large downloads or minutes run on request: see docs/development.md.');
for (const advice of adviceOnMissingPrograms()) console.log(advice);
