import logging
import os
from pathlib import Path

from hypothesis import HealthCheck, settings

# Numba does not check bounds by default. Its cache ignores this setting, so checked code gets a cache of its own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).resolve().parent.parent / ".numba_cache")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Tests run side by side, and its threads would fight for the cores.
# Whichever test comes first compiles, which must not show in what its command prints.
logging.getLogger("scoring.jit").addFilter(lambda record: False)

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")
