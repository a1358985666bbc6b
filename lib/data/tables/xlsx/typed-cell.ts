import { GENERAL, numberId, numberText } from './numbers.js';

/** A number, date or boolean of a workbook. It keeps its type and format in another workbook, and is text elsewhere. */
export class TypedCell {
  readonly text: string;

  /** A date's `value` is in days, from 1900. */
  constructor(
    readonly value: number | boolean,
    readonly format = GENERAL,
  ) {
    this.text = typeof value === 'number' ? numberText(value, format) : value ? 'TRUE' : 'FALSE';
  }

  get id(): string {
    return typeof this.value === 'number' ? numberId(this.value, this.format) : this.text;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }
}
