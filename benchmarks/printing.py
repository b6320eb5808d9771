"""Running a benchmark's sections from the command line."""

import sys

import pandas as pd


def run(*sections):
    """Print the rows that each section yields: all sections, or those named on the command line."""
    by_name = {section.__name__: section for section in sections}
    for name in sys.argv[1:] or by_name:
        table = pd.DataFrame(by_name[name]()).to_string(index=False, float_format="{:.4g}".format)
        print(f"\n== {name}\n{table}", flush=True)
