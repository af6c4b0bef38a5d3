#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "harness/command_pattern.h"
#include "harness/key_digests.h"
#include "harness/sliced_server.h"

namespace flywheel {

// What has really happened over some workloads, so that a test cannot pass by doing nothing.
struct WorkloadCoverage {
  // Fails the running test for each write command that never changed data, and for each other thing that a workload
  // is meant to bring about and did not.
  void expect_complete() const;

  std::map<std::string, bool> changed_data;  // By the name of each write command.
  std::set<std::string_view> accepted_patterns;
  std::set<std::string> encodings;  // "hash listpack".
  std::map<std::string, std::uint64_t> events;
};

// Seeded random use of a server by several clients, with time passing, and background work in small slices. It goes
// through phases, in which each job has another pace or rests, and memory may be short.
class Workload {
 public:
  // A test's three choices of limits for the compact encodings: the defaults, tiny ones, and some in between.
  static std::string encoding_flags(std::uint64_t choice);

  // Both must outlive it.
  Workload(SlicedServer& server, std::uint64_t seed, WorkloadCoverage& coverage);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  ~Workload();

  // One row or one transaction, and then some time and some work. It leaves a snapshot to its caller.
  void step();
  // Aims half of the steps at one key, or with null at none.
  void favour(const Place* place);
  // The latest commands that name `key` or concern whole databases, for a failure's message.
  std::string history_of(std::string_view key) const;

 private:
  Session& ready_client();
  std::size_t draw_row(std::string_view family);
  void send_row(Session& client, const Place* target);
  bool send(Session& client, const Words& words);
  void start_phase();
  void add_ballast();
  void drop_ballast();
  void pass_time();
  void work();

  SlicedServer& server_;
  Random random_;
  WorkloadCoverage& coverage_;
  std::vector<CommandPattern> patterns_;  // Of workload_rows().
  std::vector<std::size_t> lots_;         // Each row's index, as often as its weight.
  std::vector<Session*> clients_;
  Session& operator_;
  std::optional<Place> favoured_;
  std::map<SlicedServer::Job, std::uint64_t> slice_units_;
  std::vector<std::span<std::byte>> ballast_;
  std::deque<std::pair<unsigned, Words>> history_;
};

}  // namespace flywheel
