#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "flywheel/engine/call.h"
#include "flywheel/store/prefetch_batch.h"

// Loading what requests will look up into the cache before they run.
namespace flywheel {

inline constexpr std::size_t kMostPrefetchedRequests = PrefetchBatch::kCapacity;

// Adds a key to the batch, and returns its hash.
KeyHash add_key(PrefetchBatch& batch, const Keyspace& keyspace, std::string_view key);

// Loads each request's first key, and then a member if it names one. The requests keep the hashes.
void prefetch_requests(const Keyspace& keyspace, std::span<Request> requests);

}  // namespace flywheel
