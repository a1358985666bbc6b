// The programs that some tests need and `npm test` does not install.
import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

const { CHROMIUM, PATH = '' } = process.env;

const PROGRAMS = {
  redis: {
    commands: ['redis-server'],
    advice:
      'redis-server is missing, so the tests of the workers are skipped. Run "sudo apt install redis-server".',
  },
  chromium: {
    commands: CHROMIUM ? [CHROMIUM] : ['chromium', 'chromium-browser', 'google-chrome'],
    advice:
      'Chromium is missing, so the tests of the review page are skipped. Run "sudo apt install chromium", or set CHROMIUM to its path.',
  },
};

export type Program = keyof typeof PROGRAMS;

/** The path of the program, or `undefined` if it is missing. In CI, where no test may skip for that, it throws. */
export function findProgram(program: Program): string | undefined {
  const { commands } = PROGRAMS[program];
  const path = commands
    .flatMap((command) => PATH.split(delimiter).map((folder) => resolve(folder, command)))
    .find(existsSync);
  if (!path && process.env.CI === 'true') throw new Error(`CI needs ${commands[0]}, which is not installed.`);
  return path;
}

/** For each missing program, which tests are skipped and how to install it. */
export function adviceOnMissingPrograms(): string[] {
  return (Object.keys(PROGRAMS) as Program[])
    .filter((program) => !findProgram(program))
    .map((program) => PROGRAMS[program].advice);
}
