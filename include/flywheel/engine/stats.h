#pragma once

#include <cstdint>

namespace flywheel {

// The counters of INFO, under its names. CONFIG RESETSTAT zeroes them.
struct Stats {
  std::uint64_t total_commands_processed = 0;
  std::uint64_t keyspace_hits = 0;
  std::uint64_t keyspace_misses = 0;
  std::uint64_t total_net_input_bytes = 0;
  std::uint64_t total_net_output_bytes = 0;
  std::uint64_t total_reads_processed = 0;
  std::uint64_t total_writes_processed = 0;
  std::uint64_t total_connections_received = 0;
  std::uint64_t rejected_connections = 0;
  std::uint64_t total_error_replies = 0;
  std::uint64_t expired_keys = 0;
  std::uint64_t expired_subkeys = 0;
  std::uint64_t evicted_keys = 0;
  std::uint64_t client_query_buffer_limit_disconnections = 0;
  std::uint64_t client_output_buffer_limit_disconnections = 0;
  std::uint64_t acl_access_denied_auth = 0;
  std::uint64_t acl_access_denied_cmd = 0;
  std::uint64_t acl_access_denied_key = 0;
  std::uint64_t acl_access_denied_channel = 0;
  std::uint64_t eventloop_cycles = 0;
  std::uint64_t compaction_rounds = 0;
  std::uint64_t used_memory_peak = 0;
};

}  // namespace flywheel
