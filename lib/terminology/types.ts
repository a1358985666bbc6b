/** A broader concept that a terminology reports beside an answer, such as MedDRA's PT or SOC. */
export interface ConceptLevel {
  level: string;
  id: string;
  name: string;
}

/** One live concept of a terminology. Lists that would be empty are left out. */
export interface TerminologyConcept {
  id: string;
  /** The preferred name. */
  name: string;
  /** Other names that mean the same. */
  synonyms?: string[];
  /** Broader, narrower or loosely related names. They help to find the concept, but are never exact answers. */
  relatedNames?: string[];
  /** Semantic types: UMLS TUIs, SNOMED CT's semantic tags, OBO namespaces. */
  types?: string[];
  /** Ids of the direct parents. */
  parents?: string[];
  /** The same concept in other terminologies, as `PREFIX:id`. */
  xrefs?: string[];
  /** Other ids that mean this concept, because they were merged into it. */
  altIds?: string[];
  /** MedDRA: the PT, HLT, HLGT and SOC on the primary path, in that order. */
  levels?: ConceptLevel[];
  /** Its own FHIR `Coding.system` URI, in a terminology that draws on several. Default: the terminology's. */
  system?: string;
  /** The version of that `system`. */
  version?: string;
}

/** A concept that is not given as an answer. */
export interface RetiredConcept {
  id: string;
  name?: string;
  /** Live concepts that the terminology names as its replacement. */
  replacedBy?: string[];
  /** Live concepts that may fit, for a person to choose from. */
  consider?: string[];
  /** FHIR: it only groups the concepts in `consider`. `subtree` takes its id. */
  notSelectable?: true;
}

export interface TerminologyInfo {
  /** For people: `Human Phenotype Ontology`, or the file's name. */
  name?: string;
  /** The FHIR `Coding.system` URI, where known. */
  system?: string;
  version?: string;
  licence?: string;
  /** The language of the names, where the source or the `language` option states it. */
  language?: string;
}
