/** A concept of the hierarchy, or a code in your map. */
export interface Code {
  id: string;
  /** Absent where your map gives no names. */
  name?: string;
}

/** What a crosswalk says of a concept. It has the fields that were asked for, which may be empty. */
export interface Links {
  /** The terminology's own cross-references, as `PREFIX:id`. */
  xrefs?: string[];
  /** The codes in your map. */
  mapped?: Code[];
  /** The chosen ancestors that the concept is, or lies under. */
  ancestors?: Code[];
}

/** Gives the links of a concept's id. With no id, or an unknown one, each list is empty. */
export type Crosswalk = (id?: string | null) => Links;
