"""Fixtures for tests of real processes. FLYWHEEL_SERVER names the program; FLYWHEEL_LONG=1 selects the long forms."""

import contextlib

import pytest

from tests.support import LONG, Server, flywheel_program


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with FLYWHEEL_LONG=1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not LONG:
        pytest.skip("a long test: set FLYWHEEL_LONG=1")


@pytest.fixture
def start_server():
    """start_server(*flags, **options) starts a Server, of Flywheel unless `program` is given, for this test."""
    with contextlib.ExitStack() as stack:

        def start(*flags, program=None, **options):
            server = stack.enter_context(Server(program or flywheel_program(), *flags, **options))
            stack.callback(lambda: print(server.output()))  # pytest shows it if the test fails.
            return server

        yield start


@pytest.fixture
def server(start_server):
    """A fresh Flywheel with default settings, which must stop cleanly: that is when sanitizers report."""
    server = start_server()
    yield server
    assert server.stop() == 0


@pytest.fixture
def client(server):
    """A RESP2 connection to `server`."""
    return server.client
