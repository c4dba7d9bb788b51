"""For each line of standard input, print the elapsed and CPU time of one scoring call, with gold prepared.

`costs.measure_prepared` runs it with the interpreter of an earlier Goldboard. It uses the documented interface alone.
"""

import json
import sys
import time

import scoring

task, gold_path, system_path, options = json.loads(sys.argv[1])
gold = scoring.prepare(task, gold_path, **options)
for _ in sys.stdin:
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    metrics = gold.score(system_path).metrics
    print(json.dumps([time.perf_counter() - start_time, time.process_time() - start_cpu_time]), flush=True)
