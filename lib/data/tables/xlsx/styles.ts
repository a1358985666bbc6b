import { isValidFormat } from 'numfmt';
import { BUILT_IN_FORMATS, GENERAL } from './numbers.js';
import { escapeCell } from './xml.js';

const BUILT_IN_IDS = new Map(Array.from(BUILT_IN_FORMATS, ([id, format]) => [format, id]));
const FIRST_CUSTOM_ID = 164;
/** Excel opens a workbook with up to between 200 and 250 number formats, depending on its language. */
const MOST_FORMATS = 200;

/** The Text format, so that editing a cell turns it into neither a number nor a formula. */
export const TEXT_STYLE = 1;

/** The cell styles of a workbook that is being written: one for each number format that its cells have used. */
export class Styles {
  readonly #indices = new Map([
    [GENERAL, 0],
    ['@', TEXT_STYLE],
  ]);

  /** The index of the style with this format, or `undefined` if Excel would not accept it. */
  indexOf(format: string): number | undefined {
    if (!this.#indices.has(format) && this.#indices.size < MOST_FORMATS && isValidFormat(format))
      this.#indices.set(format, this.#indices.size);
    return this.#indices.get(format);
  }

  /** The content of the `styleSheet` element. */
  xml(): string {
    const custom: string[] = [];
    const styles = Array.from(this.#indices.keys(), (format) => {
      const id = BUILT_IN_IDS.get(format) ?? FIRST_CUSTOM_ID + custom.length;
      if (id >= FIRST_CUSTOM_ID)
        custom.push(
          `<numFmt numFmtId="${id}" formatCode="${escapeCell(format).replaceAll('"', '&quot;')}"/>`,
        );
      return `<xf numFmtId="${id}" xfId="0" applyNumberFormat="1"/>`;
    });
    return `${custom.length > 0 ? `<numFmts count="${custom.length}">${custom.join('')}</numFmts>` : ''}
<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border/></borders>
<cellStyleXfs count="1"><xf numFmtId="0"/></cellStyleXfs>
<cellXfs count="${styles.length}">${styles.join('')}</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>`;
  }
}
