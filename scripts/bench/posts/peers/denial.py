"""medspaCy's ConText, with its default rules. Reads [{text, spans}] as JSON, and prints whether each span is denied."""

import json
import sys

import medspacy
from loguru import logger

logger.remove()
nlp = medspacy.load(medspacy_enable=["medspacy_tokenizer", "medspacy_pyrush"])
context = nlp.add_pipe("medspacy_context", config={"input_span_type": "group"})


def denials(text, spans):
    doc = nlp(text, disable=["medspacy_context"])
    targets = [doc.char_span(span["start"], span["end"], "PROBLEM", alignment_mode="expand") for span in spans]
    doc.spans[context.span_group_name] = targets
    context(doc)
    return [target._.is_negated for target in targets]


print(json.dumps([denials(**report) for report in json.load(sys.stdin)]))
