"""The running processes: web server, workers and directory watcher, with their health checks."""
