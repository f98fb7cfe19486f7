"""Benchmarks that produce every time and size quoted in docs/."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As in the product. Idle threads would double processor times.
