#include "flywheel/persist/spool.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <map>
#include <vector>

#include "flywheel/base/bytes.h"
#include "flywheel/base/check.h"
#include "flywheel/base/random.h"
#include "flywheel/base/worker.h"
#include "flywheel/engine/host.h"
#include "spool_blocks.h"

namespace flywheel {
namespace {

using namespace spool_blocks;

constexpr std::size_t kMostSpareBlocks = 8;
constexpr std::size_t kMostUnmappedAtOnce = 32;  // On the event loop.
constexpr std::size_t kMostWrites = 2;           // Jobs, so that the worker has its next one at hand.
constexpr std::size_t kMostBlocksPerWrite = 64;
constexpr std::size_t kReaders = 16;
constexpr std::uint64_t kReadAheadBlocks = 8;
constexpr std::uint64_t kNoBlock = std::numeric_limits<std::uint64_t>::max();

}  // namespace

// Blocks are numbered from the spool's first byte:
//
//   first_            written_            submitted_
//   | on the disk     | in memory, and    | in memory; the last may be open
//   |                 | being written     |
//
// The worker runs its jobs in order, so a slot can be given out again while a job that uses it is still waiting.
class Spool::State : public std::enable_shared_from_this<State> {
 public:
  State(Host& host, Worker& worker, Limits limits, std::uint64_t start)
      : worker_(worker), disk_(std::make_shared<Disk>(host.files())), origin_(start), start_(start), end_(start) {
    readers_.fill(kNoBlock);
    set_limits(limits);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (slots_.file_end() == 0 && blocks_.size() <= kMostUnmappedAtOnce) return;
    worker_.submit([disk = std::move(disk_), blocks = std::move(blocks_)] { disk->shorten(0); });
  }

  std::uint64_t start() const { return start_; }
  std::uint64_t end() const { return end_; }

  void append(std::string_view bytes) {
    if (bytes.size() <= room_) [[likely]] {
      fill(bytes);
    } else {
      append_across_blocks(bytes);
    }
  }

  std::string_view read(std::uint64_t offset) {
    FW_CHECK(offset >= start_ && offset <= end_);
    if (offset == end_) return {};
    const std::uint64_t number = (offset - origin_) / kBlockBytes;
    const char* const bytes = number < written_ ? read_back(number) : block(number).bytes.get();
    if (bytes == nullptr) return {};
    return {bytes + (offset - offset_of(number)), std::min(end_, offset_of(number + 1)) - offset};
  }

  void release(std::uint64_t offset) {
    start_ = std::clamp(offset, start_, end_);
    if (offset_of(first_ + 1) <= start_) drop_released_blocks();
    if (!disk_failure_.empty() && first_ >= submitted_ && !must_spill()) disk_failure_.clear();
  }

  void set_limits(Limits limits) {
    limits_ = limits;
    limits_.memory_bytes = std::min(limits.memory_bytes, std::numeric_limits<std::uint64_t>::max() / 4);
    spill();
  }

  Status disk_status() const { return disk_failure_.empty() ? Status::ok() : Status::failure(disk_failure_); }

  Status status() const {
    FW_TRY(disk_status());
    if (end_ - start_ > limits_.total_bytes) {
      return Status::failure(fmt::format("More than {} bytes are waiting", limits_.total_bytes));
    }
    if (bytes_from(written_) > 2 * (limits_.memory_bytes + kBlockBytes) + longest_append_) {
      return Error{"The disk is too slow for the scratch file"};
    }
    return Status::ok();
  }

  bool is_behind() const { return bytes_from(written_) > limits_.memory_bytes * 3 / 2 + kBlockBytes; }
  std::uint64_t memory_bytes() const {
    return end_ - offset_of(written_) + (read_back_.size() + spares_.size()) * kBlockBytes;
  }
  std::uint64_t disk_bytes() const { return slots_.file_end() * kBlockBytes; }

 private:
  // Consecutive blocks on their way to or from the disk.
  struct Transfer {
    std::uint64_t first = 0;
    std::vector<Block> blocks;
    Status outcome;
  };

  std::uint64_t offset_of(std::uint64_t number) const { return origin_ + number * kBlockBytes; }
  std::uint64_t bytes_from(std::uint64_t number) const { return end_ - std::max(start_, offset_of(number)); }
  Block& block(std::uint64_t number) { return blocks_[number - first_]; }

  void fill(std::string_view bytes) {
    cursor_ = copy_bytes(cursor_, bytes);
    room_ -= bytes.size();
    end_ += bytes.size();
  }

  [[gnu::noinline]] void append_across_blocks(std::string_view bytes) {
    longest_append_ = is_behind() ? std::max<std::uint64_t>(longest_append_, bytes.size()) : bytes.size();
    while (!bytes.empty()) {
      if (room_ == 0) {
        cursor_ = blocks_.emplace_back(Block{.bytes = take_buffer(end_ > origin_)}).bytes.get();
        room_ = kBlockBytes;
      }
      const std::string_view part = bytes.substr(0, room_);
      fill(part);
      bytes.remove_prefix(part.size());
    }
    spill();
  }

  Buffer take_buffer(bool will_be_filled) {
    if (spares_.empty()) return map_buffer(will_be_filled);
    Buffer buffer = std::move(spares_.back());
    spares_.pop_back();
    return buffer;
  }

  // A steady stream goes round in the same few buffers. Returns the buffer if it is not wanted.
  Buffer recycle(Buffer buffer) {
    if (buffer.use_count() != 1 || spares_.size() == kMostSpareBlocks) return buffer;
    spares_.push_back(std::move(buffer));
    return nullptr;
  }

  void drop_released_blocks() {
    std::vector<Buffer> unwanted;
    for (; offset_of(first_ + 1) <= start_; ++first_) {
      if (first_ < submitted_) slots_.give_back(blocks_.front().slot);
      if (Buffer buffer = recycle(std::move(blocks_.front().bytes))) unwanted.push_back(std::move(buffer));
      blocks_.pop_front();
    }
    written_ = std::max(written_, first_);
    submitted_ = std::max(submitted_, first_);
    if (!read_back_.empty()) forget_unwanted_reads();
    spares_.resize(std::min(spares_.size(), blocks_.size() + 1));
    if (slots_.trim()) worker_.submit([disk = disk_, slots = slots_.file_end()] { disk->shorten(slots); });
    // One such job at a time, or a stalled disk would keep any amount of memory.
    if (unwanted.size() > kMostUnmappedAtOnce && unmapping_.expired()) {
      auto buffers = std::make_shared<std::vector<Buffer>>(std::move(unwanted));
      unmapping_ = buffers;
      worker_.submit([buffers = std::move(buffers)] { buffers->clear(); });
    }
  }

  bool must_spill() const { return offset_of(submitted_ + 1) <= end_ && bytes_from(submitted_) > limits_.memory_bytes; }

  void spill() {
    while (must_spill() && writes_ < kMostWrites && disk_failure_.empty()) {
      Transfer transfer = {.first = submitted_};
      for (; must_spill() && transfer.blocks.size() < kMostBlocksPerWrite; ++submitted_) {
        block(submitted_).slot = slots_.take();
        transfer.blocks.push_back(block(submitted_));
      }
      ++writes_;
      submit(std::move(transfer), &Disk::write, &State::finish_write);
    }
  }

  void finish_write(Transfer& transfer) {
    --writes_;
    const std::uint64_t end = transfer.first + transfer.blocks.size();
    transfer.blocks.clear();
    if (!transfer.outcome && end > first_) fail("write", transfer.outcome);
    for (; written_ < end && disk_failure_.empty(); ++written_) {
      recycle(std::move(block(written_).bytes));
    }
    spill();
  }

  // Null until the block has arrived.
  const char* read_back(std::uint64_t number) {
    if (!follow_reader(number)) return nullptr;
    read_ahead(number);
    const auto found = read_back_.find(number);
    return found == read_back_.end() ? nullptr : found->second.get();
  }

  // Readers are known only by where they read. One too many takes the place of another, by chance, so that none
  // starves. Returns false if it must wait for that.
  bool follow_reader(std::uint64_t number) {
    if (std::ranges::count(readers_, number) > 0) return true;
    auto* place = std::ranges::find_if(readers_, [&](std::uint64_t at) { return at != kNoBlock && at + 1 == number; });
    if (place == readers_.end()) {
      place = std::ranges::find_if(readers_, [&](std::uint64_t at) { return at == kNoBlock || at < first_; });
    }
    if (place == readers_.end()) {
      place = &readers_[random_.below(kReaders)];
      if (const auto found = read_back_.find(*place); found != read_back_.end() && !found->second) return false;
    }
    *place = number;
    forget_unwanted_reads();
    return true;
  }

  void forget_unwanted_reads() {
    for (auto entry = read_back_.begin(); entry != read_back_.end();) {
      const std::uint64_t number = entry->first;
      const auto is_near = [&](std::uint64_t at) { return at <= number && number - at < kReadAheadBlocks; };
      if (number >= first_ && std::ranges::any_of(readers_, is_near)) {
        ++entry;
        continue;
      }
      recycle(std::move(entry->second));
      entry = read_back_.erase(entry);
    }
  }

  void read_ahead(std::uint64_t number) {
    const std::uint64_t end = std::min(number + kReadAheadBlocks, written_);
    std::uint64_t missing = number;
    while (missing < end && read_back_.contains(missing)) {
      ++missing;
    }
    if (missing == end || missing > number + kReadAheadBlocks / 2 || reads_ == 2 * kReaders) return;
    Transfer transfer = {.first = missing};
    for (; missing < end && read_back_.emplace(missing, nullptr).second; ++missing) {
      transfer.blocks.push_back({.bytes = take_buffer(false), .slot = block(missing).slot});
    }
    ++reads_;
    submit(std::move(transfer), &Disk::read, &State::finish_read);
  }

  // Blocks that could not be read stay noted as on their way, so that they are not asked for again and again.
  void finish_read(Transfer& transfer) {
    --reads_;
    if (!transfer.outcome) {
      if (transfer.first + transfer.blocks.size() > first_) fail("read", transfer.outcome);
      return;
    }
    for (std::size_t index = 0; index < transfer.blocks.size(); ++index) {
      const auto found = read_back_.find(transfer.first + index);
      if (found != read_back_.end() && !found->second) found->second = std::move(transfer.blocks[index].bytes);
    }
  }

  void submit(Transfer planned, Status (Disk::*move)(const std::vector<Block>&), void (State::*finish)(Transfer&)) {
    const auto transfer = std::make_shared<Transfer>(std::move(planned));
    worker_.submit([disk = disk_, transfer, move] { transfer->outcome = (*disk.*move)(transfer->blocks); },
                   [self = weak_from_this(), transfer, finish] {
                     if (const auto state = self.lock()) (*state.*finish)(*transfer);
                   });
  }

  void fail(std::string_view verb, const Status& cause) {
    if (disk_failure_.empty()) disk_failure_ = fmt::format("Could not {} the scratch file: {}", verb, cause.message());
  }

  Worker& worker_;
  std::shared_ptr<Disk> disk_;
  Limits limits_{};
  const std::uint64_t origin_;
  std::uint64_t start_;
  std::uint64_t end_;
  char* cursor_ = nullptr;
  std::size_t room_ = 0;  // In the last block.

  std::deque<Block> blocks_;
  std::uint64_t first_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t submitted_ = 0;
  std::vector<Buffer> spares_;
  std::weak_ptr<std::vector<Buffer>> unmapping_;
  std::uint64_t longest_append_ = 0;  // Since the disk last kept up. No disk could have taken it at once.

  Slots slots_;
  std::size_t writes_ = 0;
  std::size_t reads_ = 0;
  std::string disk_failure_;

  std::map<std::uint64_t, Buffer> read_back_;  // Null while on its way.
  std::array<std::uint64_t, kReaders> readers_{};
  Random random_{0};
};

Spool::Spool(Host& host, Worker& worker, Limits limits, std::uint64_t start)
    : state_(std::make_shared<State>(host, worker, limits, start)) {}

Spool::~Spool() = default;

std::uint64_t Spool::start() const { return state_->start(); }
std::uint64_t Spool::end() const { return state_->end(); }
void Spool::append(std::string_view bytes) { state_->append(bytes); }
std::string_view Spool::read(std::uint64_t offset) { return state_->read(offset); }
void Spool::release(std::uint64_t offset) { state_->release(offset); }
void Spool::set_limits(Limits limits) { state_->set_limits(limits); }
Status Spool::status() const { return state_->status(); }
Status Spool::disk_status() const { return state_->disk_status(); }
bool Spool::is_behind() const { return state_->is_behind(); }
std::uint64_t Spool::memory_bytes() const { return state_->memory_bytes(); }
std::uint64_t Spool::disk_bytes() const { return state_->disk_bytes(); }

}  // namespace flywheel
