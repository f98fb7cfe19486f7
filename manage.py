#!/usr/bin/env python3
"""The `colorsearch` command under Django's usual name."""

from colorsearch.cli import main

if __name__ == "__main__":
    main()
