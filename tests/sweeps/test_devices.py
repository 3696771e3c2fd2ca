import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.sweeps import worker


def launch(devices, *arguments):
    root = str(Path(jgt.__file__).parent.parent)
    forced = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices), "PYTHONPATH": root}
    direct = {name: x for name, x in os.environ.items() if "proxy" not in name.lower()}
    command = [sys.executable, worker.__file__, *map(str, arguments)]
    return subprocess.Popen(command, env=direct | forced)


@pytest.fixture(scope="module")
def expected():
    return worker.run()["mw_er"].marginals


def test_three_devices(tmp_path, expected):
    assert launch(3, tmp_path / "out.npz", tmp_path / "runs").wait(300) == 0
    with np.load(tmp_path / "out.npz") as found:
        assert found["devices"] == 3
        assert_allclose(found["marginals"], expected, atol=1e-6)


def test_two_processes_finish_what_one_began(tmp_path, expected):
    worker.run(folder := tmp_path / "runs", chunk=10)
    for name in ("0-10.npz", "0-30.npz"):
        (folder / name).unlink()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    processes = [launch(2, tmp_path / f"{rank}.npz", folder, port, rank) for rank in range(2)]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    for rank in range(2):
        with np.load(tmp_path / f"{rank}.npz") as found:
            assert found["devices"] == 4
            assert_allclose(found["marginals"], expected, atol=1e-6)
    assert_allclose(jgt.load_sweep(folder)["mw_er"].marginals, expected, atol=1e-6)
