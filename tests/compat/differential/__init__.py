"""The differential test: seeded random commands go to Flywheel and to Redis, and the answers must be the same.

A run is a series of episodes. Each starts from an empty server, with a protocol and settings of its own, sends some
hundreds of steps drawn from the forms in families/, and ends by comparing all data. Replies and keyspace events must
match byte for byte, except where a family's judge says what is unspecified. A difference is shrunk to a short history,
which is then put to Valkey too, to show whether the peers agree. Valkey is the oracle for the few commands that Redis
lacks or answers faultily, in episodes of their own. To list where the peers disagree, make Valkey the subject.

    python3 -m tests.compat.differential --help
"""
