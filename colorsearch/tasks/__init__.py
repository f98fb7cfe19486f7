"""Infrastructure of background work: Celery, leases and process supervision."""
