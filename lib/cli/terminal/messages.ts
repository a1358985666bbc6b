import { type Message, type MessagePart, partsOf } from '../../errors.js';
import { flagOf } from '../flags/values.js';

function renderPart(part: MessagePart, argumentNames: string[]): string {
  if (typeof part === 'string') return part;
  if (part.type === 'caller') return '';
  const { name, value, text } = part;
  // A field inside an option, such as `dataSets.task`, has no flag.
  if (name.includes('.')) return text;
  if (argumentNames.includes(name)) return name.toUpperCase();
  if (value === false) return flagOf(`no-${name}`);
  return typeof value === 'string' ? `${flagOf(name)} ${value}` : flagOf(name);
}

/** Renders a message with its options as flags, or in capitals where the command takes them as arguments. */
export function asFlags(message: Message, argumentNames: string[] = []): string {
  return partsOf(message)
    .map((part) => renderPart(part, argumentNames))
    .join('');
}
