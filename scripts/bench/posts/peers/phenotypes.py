"""FastHPOCR, with its defaults. Reads {hpo, work, texts} as JSON, and prints each text's HPO ids.

`hpo` is a gzipped OBO file. Its index is kept in the folder `work`.
"""

import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path

from FastHPOCR.cr.CRIndexKB import CRIndexKB
from FastHPOCR.HPOAnnotator import HPOAnnotator
from FastHPOCR.IndexHPO import IndexHPO

TOKENS = defaultdict(list)


def tokens_of(_, cluster, clusters_by_token):
    """Gives what FastHPOCR's own method does. That scans every token for every cluster, which is very slow."""
    if not TOKENS:
        for token, owner in clusters_by_token.items():
            TOKENS[owner].append(token)
    return list(TOKENS[cluster])


CRIndexKB.compileClusterList = tokens_of

job = json.load(sys.stdin)
work = Path(job["work"])
if not (work / "hp.index").exists():
    work.mkdir(parents=True, exist_ok=True)
    (work / "hp.obo").write_bytes(gzip.decompress(Path(job["hpo"]).read_bytes()))
    IndexHPO(str(work / "hp.obo"), str(work)).index()

annotator = HPOAnnotator(str(work / "hp.index"))
print(json.dumps([[found.getHPOUri() for found in annotator.annotate(text)] for text in job["texts"]]))
