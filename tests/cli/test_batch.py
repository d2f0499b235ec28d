import os
import threading
import time

import pandas as pd
import psutil
import pytest
import tifffile
from distributed import Client, LocalCluster

from ontogeny import write_stack
from ontogeny.cli.main import main
from ontogeny.simulate.microwell import microwells


@pytest.fixture
def plate(tmp_path):
    for seed in range(5):
        write_stack(
            microwells(25, 8, generations=1, seed=seed).images, tmp_path / f"well{seed}.ome.tif"
        )
    (tmp_path / "track.toml").write_text("diameter = 8")
    return tmp_path


def batch(plate, out, *flags, pattern="*.tif"):
    inputs = map(str, sorted(plate.glob(pattern)))
    return main(
        ["batch", *inputs, "-o", str(plate / out), "--settings", str(plate / "track.toml"), *flags]
    )


def test_a_bad_input_is_listed_and_the_batch_resumes(plate, capsys):
    good = (plate / "well1.ome.tif").read_bytes()
    (plate / "well1.ome.tif").write_bytes(good[:5000])
    (plate / "sheet.csv").write_text("Name;drug\nwell0.ome.tif;none\nWELL1;LIF\n")
    assert batch(plate, "out", "--workers=1", pattern="well[01]*") == 1
    assert pd.read_csv(plate / "out" / "failed.csv")["input"].tolist() == ["well1"]
    finished_at = (plate / "out" / "well0" / "cells.csv").stat().st_mtime_ns
    (plate / "well1.ome.tif").write_bytes(good)
    assert (
        batch(
            plate, "out", "--workers=1", f"--conditions={plate / 'sheet.csv'}", pattern="well[01]*"
        )
        == 0
    )
    assert (plate / "out" / "well0" / "cells.csv").stat().st_mtime_ns == finished_at
    assert pd.read_csv(plate / "out" / "pooled.csv").groupby("input")["drug"].first().tolist() == [
        "none",
        "LIF",
    ]
    (plate / "track.toml").write_text("diameter = 9")
    assert batch(plate, "out") == 2
    assert "not empty" in capsys.readouterr().err


def test_positions_run_in_local_processes(plate):
    with tifffile.TiffWriter(plate / "both.ome.tiff") as file:
        for seed in range(2):
            file.write(tifffile.imread(plate / f"well{seed}.ome.tif"), metadata={"axes": "TYX"})
    assert batch(plate, "out", "--workers=2", pattern="both*") == 0
    assert pd.read_csv(plate / "out" / "pooled.csv")["input"].unique().tolist() == [
        "both-position-0",
        "both-position-1",
    ]


def test_a_cluster_that_loses_a_worker_equals_a_serial_run(plate):
    assert batch(plate, "serial", "--workers=1") == 0
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        owners, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            for _ in range(3000):
                busy = [address for address, tasks in client.processing().items() if tasks]
                if busy and any((plate / "cluster").glob("*/summary.json")):
                    psutil.Process(owners[busy[0]]).kill()
                    return killed.append(busy[0])
                time.sleep(0.02)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        assert batch(plate, "cluster", f"--scheduler={cluster.scheduler_address}") == 0
        killer.join()
    assert killed
    for name in ["pooled.csv", *(f"well{seed}/tracks.csv" for seed in range(5))]:
        assert (plate / "cluster" / name).read_bytes() == (plate / "serial" / name).read_bytes()
