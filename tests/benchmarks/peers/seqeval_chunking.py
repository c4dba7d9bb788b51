"""FILE [IMPORT_DIRECTORY]: score conlleval's input with seqeval. Prints the F-measure and two costs as JSON.

Each cost is elapsed and CPU seconds, without the import: from the file, and from lists of tags in memory.
"""

import json
import sys
import time
from pathlib import Path

lazy from seqeval.metrics import f1_score


def read_clocks():
    return time.perf_counter(), time.process_time()


def get_cost_since(start_clocks):
    return [now - start for now, start in zip(read_clocks(), start_clocks, strict=True)]


sys.path += sys.argv[2:]
f1_score([["B"]], [["B"]])  # Completes the import.

file_start = read_clocks()
blocks = Path(sys.argv[1]).read_text("utf-8").split("\n\n")
sentences = [[line.split() for line in block.splitlines()] for block in blocks if block]
gold_tags = [[fields[1] for fields in sentence] for sentence in sentences]
system_tags = [[fields[2] for fields in sentence] for sentence in sentences]
del blocks, sentences  # The garbage collector would traverse them in seqeval's time.

lists_start = read_clocks()
f_measure = f1_score(gold_tags, system_tags)
print(json.dumps({"lists": get_cost_since(lists_start), "file": get_cost_since(file_start), "f_measure": f_measure}))
