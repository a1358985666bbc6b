import { BertmcnError } from '../errors.js';
import { run } from './run.js';

/** The result of checking a build tool: a `version` if it is usable, and otherwise a `remedy`. */
export interface ToolCheck {
  name: string;
  /** Such as `c++ 12.2.0`. */
  version?: string;
  /** What is wrong, and what to do about it. */
  remedy?: string;
}

const OLDEST_CMAKE = '3.18';
const OLDEST_GCC = 11;

/** g++ 10 accepts `-std=c++20` but lacks parts of it, so the version is checked too. */
const COMPILER_PROBE = `
#if !defined(__clang__) && __GNUC__ < ${OLDEST_GCC}
#error too old
#endif
#include <concepts>
#include <omp.h>
static_assert(std::integral<int>);
`;

function installHint(debian: string, fedora = debian): string {
  return `"sudo apt install ${debian}" on Debian or Ubuntu, "sudo dnf install ${fedora}" on Fedora`;
}

async function firstInstalled(commands: string[][]) {
  for (const command of commands) {
    const { ok, output } = await run([...command, '--version']);
    if (!ok) continue;
    const number =
      / (\d+\.\d+(?:\.\d+)?)|^(\d+\.\d+\.\d+)/.exec(output.replace(/\(.*?\)/g, ''))?.[0].trim() ?? '';
    return { command, number, version: `${command.join(' ')} ${number}`.trim() };
  }
  return undefined;
}

async function checkCompiler(): Promise<ToolCheck> {
  const name = 'C++20 compiler';
  const install = `Install g++ ${OLDEST_GCC} or later (${installHint('g++', 'gcc-c++')}), or name a compiler in CXX.`;
  const named = process.env.CXX?.trim();
  // CMake looks in this order.
  const found = await firstInstalled(named ? [named.split(/\s+/)] : [['c++'], ['g++'], ['clang++']]);
  if (!found) {
    const fault = named ? `CXX is set to ${named}, which does not run.` : 'No C++ compiler is installed.';
    return { name, remedy: `${fault} ${install}` };
  }
  const probe = [...found.command, '-std=c++20', '-fopenmp', '-fsyntax-only', '-x', 'c++', '-'];
  if ((await run(probe, { input: COMPILER_PROBE })).ok) return { name, version: found.version };
  return { name, remedy: `${found.version} cannot compile C++20 with OpenMP. ${install}` };
}

async function checkCmake(): Promise<ToolCheck> {
  const name = 'CMake';
  const found = await firstInstalled([['cmake']]);
  if (found && found.number.localeCompare(OLDEST_CMAKE, 'en', { numeric: true }) >= 0) {
    return { name, version: found.version };
  }
  const fault = found ? `CMake ${found.number} is too old.` : 'CMake is not installed.';
  return { name, remedy: `${fault} Install CMake ${OLDEST_CMAKE} or later (${installHint('cmake')}).` };
}

async function checkMake(): Promise<ToolCheck> {
  const name = 'Ninja or make';
  const found = await firstInstalled([['ninja'], ['make']]);
  if (found) return { name, version: found.version };
  return { name, remedy: `Neither Ninja nor make is installed. Install one (${installHint('make')}).` };
}

/** The tools that compiling the addon needs. */
export function checkTools(): Promise<ToolCheck[]> {
  return Promise.all([checkCompiler(), checkCmake(), checkMake()]);
}

/** Throws if a build tool is missing. The message starts with `reason`, which says why compiling is needed. */
export async function requireTools(reason = ''): Promise<void> {
  const remedies = (await checkTools()).flatMap(({ remedy }) => remedy ?? []);
  if (remedies.length === 0) return;
  const cause = `${reason} The addon cannot be compiled.`.trim();
  throw new BertmcnError('SETUP_REQUIRED', [cause, ...remedies].join('\n'));
}
