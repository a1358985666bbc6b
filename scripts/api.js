// `npm run api` rewrites what is generated from the public types: a report on each entry point in .ci/api, and
// the reference in docs/api. With --check, it changes nothing, and fails if either is out of date.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor';
import { ENTRY_POINTS, root } from './entry-points.js';

const check = process.argv.includes('--check');
const reportFolder = join(root, '.ci', 'api');
const scratch = mkdtempSync(join(tmpdir(), 'bertmcn-api-'));
mkdirSync(reportFolder, { recursive: true });

for (const { name, folder } of ENTRY_POINTS) {
  const entry = join(folder, 'index.d.ts');
  const config = ExtractorConfig.prepare({
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: entry,
      compiler: { overrideTsconfig: { extends: './tsconfig.json', include: [], files: [entry] } },
      newlineKind: 'lf',
      // A type that is not exported is still part of the API, where an exported one uses it.
      apiReport: {
        enabled: true,
        reportFileName: name.replace('/', '-'),
        reportFolder,
        reportTempFolder: scratch,
        includeForgottenExports: true,
      },
      messages: { compilerMessageReporting: { default: { logLevel: ExtractorLogLevel.Error } } },
    },
    configObjectFullPath: undefined,
    packageJsonFullPath: join(root, 'package.json'),
  });
  const { succeeded, apiReportChanged } = Extractor.invoke(config, {
    localBuild: !check,
    printApiReportDiff: check,
    messageCallback(message) {
      if (/^console-(preamble|api-report-(not-)?c\w+)$/.test(message.messageId)) message.handled = true;
    },
  });
  if (apiReportChanged) {
    console.error(
      check
        ? `The API of ${name} differs from its report. If that is meant, run "npm run api" and commit .ci/api.`
        : `Rewrote the report on ${name}.`,
    );
  }
  if (!succeeded) process.exitCode = 1;
}

/**
 * Runs a program in the clone, and tells whether it succeeded.
 * @param {string} program
 * @param {string[]} args
 */
const succeeds = (program, args) => spawnSync(program, args, { cwd: root, stdio: 'inherit' }).status === 0;

const reference = check ? join(scratch, 'reference') : 'docs/api';
if (!succeeds('npx', ['--no', '--', 'typedoc', '--out', reference])) process.exitCode = 1;
else if (check && !succeeds('diff', ['--recursive', '--unified=0', 'docs/api', reference])) {
  console.error('docs/api differs from the comments in lib/. Run "npm run api" and commit it.');
  process.exitCode = 1;
}
rmSync(scratch, { recursive: true });
