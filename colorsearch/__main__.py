"""`python -m colorsearch`."""

from colorsearch.cli import main

main()
