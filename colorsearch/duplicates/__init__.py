"""Near-duplicate detection, which idle workers run, and its admin list."""
