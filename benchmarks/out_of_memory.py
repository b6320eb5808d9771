"""Fit a Parquet data set four times the workers' memory, then again while a worker is killed.

Usage: `python benchmarks/out_of_memory.py`. It writes about 4 GB to a temporary folder.
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import psutil
from distributed import Client, LocalCluster
from problems import five_shapes, frame

import pdlinear

WORKER_BYTES, WORKERS, PARTITIONS, ROWS = 500_000_000, 2, 340, 250_000


def write(folder):
    for part in range(PARTITIONS):
        frame(five_shapes(np.random.default_rng(part), ROWS)[0]).to_parquet(
            folder / f"{part:03}.parquet", use_dictionary=False
        )
    return sum(path.stat().st_size for path in folder.iterdir())


def timed(fit, data, pids):
    """The model, the seconds taken, and the most memory that any of these processes held."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            peak[0] = max([peak[0], *(psutil.Process(pid).memory_info().rss for pid in pids)])

    threading.Thread(target=watch, daemon=True).start()
    start, model = time.perf_counter(), fit(data)
    done.set()
    return model, time.perf_counter() - start, peak[0]


def main():
    fits = {
        "fit_ace": lambda data: pdlinear.fit_ace(data, "y"),
        "fit_avas": lambda data: pdlinear.fit_avas(data, "y"),
        "fit_yeojohnson": pdlinear.fit_yeojohnson,
    }
    settings = {"threads_per_worker": 1, "memory_limit": WORKER_BYTES, "host": "127.0.0.1", "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=WORKERS, **settings) as cluster,
        Client(cluster) as client,
    ):
        size = write(Path(folder))
        print(f"{PARTITIONS * ROWS:,} rows, {size / 1e9:.2f} GB: {size / WORKERS / WORKER_BYTES:.2f}x the memory")
        data, pids, results = dd.read_parquet(folder), list(client.run(os.getpid).values()), {}
        for name, fit in fits.items():
            results[name] = model, seconds, peak = timed(fit, data, pids)
            print(
                f"{name}: {seconds:.0f} s, {model.summary['n_obs']:,} rows, largest worker {peak / 1e6:.0f} MB",
                flush=True,
            )
        undisturbed, seconds, _ = results["fit_ace"]
        threading.Timer(seconds / 2, psutil.Process(pids[0]).kill).start()
        model, seconds, _ = timed(fits["fit_ace"], data, [])
        replaced = pids[0] not in client.run(os.getpid).values()
        print(f"fit_ace, worker killed halfway ({replaced}): {seconds:.0f} s, identical model: {model == undisturbed}")
        return not (replaced and model == undisturbed)


if __name__ == "__main__":
    sys.exit(main())
