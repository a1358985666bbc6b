// Words the readers' messages for the review page, where an option is a field of a form.
import { sourceOf } from '../../errors.js';

const FIELDS: Record<string, string> = {
  textColumn: 'Text column',
  sheet: 'Sheet',
  delimiter: 'Delimiter',
  encoding: 'Encoding',
  header: 'Header',
};

/** An error's or a notice's message, in which "pass `header: false`" is 'give "Header: no" under Table options'. */
export function inPageWords(holder: { message: string }): string {
  const words = sourceOf(holder).parts.map((part) => {
    if (typeof part === 'string') return part;
    if (part.type === 'caller') return '';
    if (!(part.name in FIELDS)) return part.text;
    const value = typeof part.value === 'boolean' ? (part.value ? 'yes' : 'no') : part.value;
    return `"${FIELDS[part.name]}${value ? `: ${value}` : ''}" under Table options`;
  });
  return words
    .join('')
    .replaceAll('. Pass ', '. Give ')
    .replace(/(,| or) pass /g, '$1 give ')
    .replace(' with its name or number', '');
}
