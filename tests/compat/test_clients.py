"""Real client libraries do real work on Flywheel. The long form shows that the same scenarios pass on Redis.

A language's scenarios run together, on servers of their own, when the first of them is asked for.
"""

import pytest

from tests.compat.clients.deployment import cluster, standalone
from tests.compat.clients.suites import SUITES
from tests.support import flywheel_program, peer

DEPLOYMENTS = {
    "flywheel": lambda: standalone(flywheel_program()),
    "redis": lambda: standalone(peer("redis")),
    "redis_cluster": lambda: cluster(peer("redis")),
}
# One pair serves all of its cases, since pytest keeps a fixture's value while the parameter is the same object.
RUNS = [(deployment, suite) for deployment in DEPLOYMENTS for suite in SUITES]


def cases():
    for run in RUNS:
        deployment, suite = run
        marks = [] if deployment == "flywheel" else [pytest.mark.long]
        for scenario in suite.scenarios():
            yield pytest.param(run, scenario, id=f"{deployment}-{suite.name}-{scenario}", marks=marks)


@pytest.fixture(scope="module")
def report(request):
    name, suite = request.param
    with DEPLOYMENTS[name]() as deployment, deployment.environment() as environment:
        report = suite.run(environment)
        for server in deployment.servers:
            assert server.stop() == 0, server.output()
    assert report.faults.keys() == suite.scenarios().keys(), report.output
    assert report.runner_failed == any(report.faults.values()), report.output
    return report


@pytest.mark.parametrize(("report", "scenario"), cases(), indirect=["report"], scope="module")
def test_scenario(report, scenario):
    if faults := report.faults[scenario]:
        print(report.output)
        pytest.fail("\n".join(faults), pytrace=False)
