import os
from pathlib import Path

import hypothesis
import jax
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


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


@pytest.fixture(autouse=True, scope="module")
def _forget_programs():
    """Thousands of live programs would exhaust the process's memory mappings."""
    yield
    jax.clear_caches()
