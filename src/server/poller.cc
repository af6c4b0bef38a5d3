#include "poller.h"

#include <sys/timerfd.h>

#include "flywheel/base/clock.h"

namespace flywheel {

Poller::Poller() : epoll_(::epoll_create1(EPOLL_CLOEXEC)), timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!epoll_ || !timer_ || !add(timer_.get())) throw std::system_error(errno, std::generic_category(), "epoll");
}

Status Poller::add(int descriptor) {
  epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.fd = descriptor}};
  return ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0 ? Status::ok() : system_failure();
}

std::span<const epoll_event> Poller::wait(std::int64_t now_ns, std::int64_t until_ns) {
  const bool sleeps = until_ns > now_ns;
  // A timer that fires too early only costs a turn.
  if (sleeps && (timer_ns_ <= now_ns || until_ns < timer_ns_)) {
    const itimerspec when = {.it_value = {.tv_sec = until_ns / kNsPerSecond, .tv_nsec = until_ns % kNsPerSecond}};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
    timer_ns_ = until_ns;
  }
  const int count = ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), sleeps ? -1 : 0);
  return {events_.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

}  // namespace flywheel
