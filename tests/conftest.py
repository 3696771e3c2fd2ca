import gc
import os
from pathlib import Path

import hypothesis
import jax
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# Tracing makes many objects that live on, and notes where each operation came from.
gc.set_threshold(100_000, 50, 50)
jax.config.update("jax_traceback_in_locations_limit", 0)


def pytest_configure(config):
    """Settings that compile sooner, but can only be chosen for a whole process."""
    flags = ["--xla_cpu_parallel_codegen_split_count=1"]
    if config.option.markexpr == "not optimised" and jax.__version__.startswith("0.10."):
        flags.append("--xla_cpu_use_fusion_emitters=false")
    os.environ["XLA_FLAGS"] = " ".join([*flags, os.environ.get("XLA_FLAGS", "")])


def pytest_collection_finish():
    """What has been imported by now lives to the end, so the collector need not visit it."""
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("JGT_DATA")):
        pytest.skip("set JGT_DATA to the folder of public models")
    return Path(folder)


@pytest.fixture
def compilations():
    """A list that gains an entry whenever XLA compiles."""
    events = []

    def listen(name, _duration, **_):
        if name == "/jax/core/compile/backend_compile_duration":
            events.append(name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(autouse=True)
def _effort(request):
    """Most tests spend their time compiling, so only those marked `optimised` do it fully."""
    quick = request.node.get_closest_marker("optimised") is None
    jax.config.update("jax_disable_most_optimizations", quick)


@pytest.fixture(autouse=True, scope="module")
def _programs():
    """Thousands of live programs would exhaust the process's memory mappings."""
    yield
    jax.clear_caches()
