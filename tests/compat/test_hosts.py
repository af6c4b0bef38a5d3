"""Runs the cases of tests/compat/hosts, as root of a new user namespace with a network of its own."""

import os
import subprocess
import sys

import pytest

from tests.compat.hosts.compose import compose_config
from tests.compat.hosts.network import OUTER_NAMESPACE_VARIABLE, namespace_of
from tests.support import ROOT, peer


@pytest.mark.parametrize("cases", ["fault_cases", "docker_cases", "docs_cases"])
def test_on_hosts(cases):
    # These install what they need, which cannot be done from inside.
    peer("redis")
    compose_config("cluster.yaml")
    inside = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    argv = [*inside, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"tests/compat/hosts/{cases}.py"]
    environment = {
        **os.environ,
        OUTER_NAMESPACE_VARIABLE: str(namespace_of()),
        "PATH": os.environ["PATH"] + ":/usr/sbin",
    }
    assert subprocess.run(argv, cwd=ROOT, env=environment, check=False).returncode == 0
