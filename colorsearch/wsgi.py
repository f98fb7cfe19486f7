"""The WSGI application."""

from colorsearch.bootstrap import open_library
from colorsearch.tasks.supervisor import start_thread

open_library()

from colorsearch.server import web_process  # noqa: E402  It needs Django to be set up.

web_process.configure_process()
application = web_process.WebApplication()
start_thread(web_process.run_refresh_loop, daemon=False)
