"""Scenarios in which real client libraries do real work. tests/compat/test_clients.py runs them.

Each folder is a project of one language, tested by that language's usual runner. `suites` installs and runs them, and
`deployment` provides the servers. A scenario learns of the servers only from its environment:

    SCENARIO_ADDRESSES    host:port,host:port,...
    SCENARIO_MODE         standalone or cluster
    SCENARIO_INTERRUPTER  host:port. Connecting to it interrupts the service, by a restart or a failover for instance.
                          It answers "back" and closes once the service has returned.

Scenarios make up new key names, so they need no empty server, and keys used together share a hash tag. Some change
notify-keyspace-events. They wait for conditions, and never rely on being quick.
"""
