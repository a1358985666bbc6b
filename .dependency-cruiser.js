// The import rules, which `npm run lint:imports` checks. docs/architecture.md describes the layers.

/** The layers of lib/, from the top. A module may import from its own layer and from those below it. */
const LAYERS = [
  ['cli/', 'server/', 'queue/'],
  ['index.ts'],
  ['experiments/'],
  ['tasks/'],
  ['training/', 'serving/'],
  ['model/'],
  ['pretrained/', 'terminology/', 'tokenizer/'],
  ['data/', 'io/', 'setup/', 'package.ts'],
  ['errors.ts', 'limits.ts', 'options.ts', 'progress.ts'],
];

const patterns = (layers) => layers.flat().map((path) => `^lib/${path}`);

export default {
  forbidden: [
    ...LAYERS.slice(1).map((layer, above) => ({
      name: 'imports-point-down',
      comment: 'Move what both modules need into the lower layer.',
      from: { path: patterns([layer]) },
      to: { path: patterns(LAYERS.slice(0, above + 1)) },
    })),
    {
      name: 'every-module-has-a-layer',
      comment: 'Add the new folder or file to LAYERS in .dependency-cruiser.js.',
      from: {},
      to: { path: '^lib/', pathNot: patterns(LAYERS) },
    },
    {
      name: 'no-cycles',
      comment: 'Imports of types count too.',
      from: {},
      to: { circular: true },
    },
    {
      name: 'addon-only-through-model',
      comment: 'Use the classes of lib/model, which wrap the addon.',
      from: { path: '^lib/', pathNot: '^lib/(model|setup)/' },
      to: { path: ['^lib/model/addon.ts', '^lib/setup/open.ts', 'node_modules/node-gyp-build/'] },
    },
    {
      name: 'tasks-meet-at-index',
      comment: "Import another task's index.ts, and none of its other files.",
      from: { path: '^lib/tasks/([^/]+)/' },
      to: { path: '^lib/tasks/[^/]+/', pathNot: ['^lib/tasks/($1|shared)/', '^lib/tasks/[^/]+/index.ts'] },
    },
    {
      name: 'shared-knows-no-task',
      comment: 'Every task builds on lib/tasks/shared, so that folder imports none of them.',
      from: { path: '^lib/tasks/shared/' },
      to: { path: '^lib/tasks/', pathNot: '^lib/tasks/shared/' },
    },
    {
      name: 'test-files-are-not-imported',
      comment: 'ava finds each test file by its name. Put shared code in a support file.',
      from: {},
      to: { path: '\\.test\\.ts$' },
    },
    {
      name: 'tests-only-in-test-files',
      comment: 'Name a file that declares tests *.test.ts, so that ava finds it.',
      from: { pathNot: ['\\.test\\.ts$', '^test/queue/models.ts'] },
      to: { path: 'node_modules/ava/', dependencyTypesNot: ['type-only'] },
    },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '^(dist|test/fixtures|test/install/consumer)/' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
