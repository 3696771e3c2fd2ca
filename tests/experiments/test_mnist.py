import functools
import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest

from experiments import mnist

IMAGES = np.random.default_rng(0).integers(256, size=(3, 28, 28), dtype=np.uint8)


def idx(array, code=8):
    return (
        bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server of four small files, which is also their folder."""
    (folder := tmp_path / "served").mkdir()
    for name in mnist.CHECKSUMS:
        content = idx(IMAGES if "images" in name else np.uint8([7, 1, 1]))
        (folder / f"{name}.gz").write_bytes(gzip.compress(content))
        monkeypatch.setitem(mnist.CHECKSUMS, name, hashlib.sha256(content).hexdigest())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/", folder
        server.shutdown()


def test_a_download_is_checked_and_kept(mirror, tmp_path):
    url, served = mirror
    (images, labels), _ = mnist.load(cache := mnist.download(tmp_path / "cache", url))
    assert ((images == IMAGES).all(), labels.tolist()) == (True, [7, 1, 1])

    name = "t10k-images-idx3-ubyte.gz"
    (served / name).write_bytes(gzip.compress(idx(IMAGES[::-1])))
    mnist.download(cache, url)
    (cache / name).write_bytes((cache / name).read_bytes()[:50])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        mnist.load(cache)
    with pytest.raises(ValueError, match="its checksum is wrong"):
        mnist.download(cache, url)
    (served / name).unlink()
    with pytest.raises(OSError, match=r"cannot download .*404"):
        mnist.download(cache, url)


def test_idx_files(tmp_path):
    (path := tmp_path / "a").write_bytes(idx(np.array([[1, -300]], ">i2"), 0x0B))
    assert mnist.read_idx(path).tolist() == [[1, -300]]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="it has 15 bytes, and should have 16"):
        mnist.read_idx(path)
    with pytest.raises(FileNotFoundError, match="has no train-images"):
        mnist.load(tmp_path)


def test_the_real_files(data):
    (_, train), (images, test) = mnist.load(data / "mnist")
    assert (train[:5].tolist(), test[:5].tolist()) == ([5, 0, 4, 1, 9], [7, 2, 1, 0, 4])
    assert hashlib.sha256(idx(images)).hexdigest() == mnist.CHECKSUMS["t10k-images-idx3-ubyte"]
