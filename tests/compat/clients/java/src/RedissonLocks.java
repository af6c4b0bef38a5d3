import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.redisson.api.RBucket;
import org.redisson.api.RLock;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RReadWriteLock;
import org.redisson.api.RSemaphore;
import org.redisson.api.RateType;
import org.redisson.client.RedisException;

class RedissonLocks extends RedissonScenarios {
  @Test
  void lockExcludesUnderContention() throws Exception {
    String name = unique("lock");
    String total = unique("total");
    first.getBucket(total).set(0);
    inParallel(8, worker -> {
      RLock lock = clientOf(worker).getLock(name);
      RBucket<Integer> bucket = clientOf(worker).getBucket(total);
      for (int i = 0; i < 25; i++) {
        lock.lock();
        bucket.set(bucket.get() + 1);
        lock.unlock();
      }
    });
    assertEquals(200, first.getBucket(total).get());
    assertFalse(first.getLock(name).isLocked());
  }

  @Test
  void lockIsReentrantAndHasOneOwner() {
    RLock lock = first.getLock(unique("lock"));
    RLock rival = second.getLock(lock.getName());
    lock.lock();
    lock.lock();
    assertEquals(2, lock.getHoldCount());
    assertThrows(IllegalMonitorStateException.class, rival::unlock);
    lock.unlock();
    assertFalse(rival.tryLock());
    lock.unlock();
    assertTrue(rival.tryLock());
    rival.unlock();
  }

  @Test
  void watchdogRenewsAContendedLock() throws Exception {
    RLock lock = first.getLock(unique("lock"));
    lock.lock();
    Future<Boolean> waiter = inBackground(() -> takeAndRelease(second.getLock(lock.getName())));

    AtomicLong remaining = new AtomicLong(lock.remainTimeToLive());
    assertTrue(remaining.get() > 0 && remaining.get() <= WATCHDOG_LEASE.toMillis());
    eventually().alias("the lease grows").until(() -> {
      long now = lock.remainTimeToLive();
      return now > remaining.getAndSet(now);
    });
    assertTrue(lock.isHeldByCurrentThread());
    assertFalse(waiter.isDone());
    lock.unlock();
    assertTrue(result(waiter));
  }

  @Test
  void unlockWakesAWaiter() throws Exception {
    // With this lease, only the message that unlocking publishes can end the wait in time.
    RLock lock = second.getLock(unique("lock"));
    lock.lock(HOUR.toMillis(), MILLISECONDS);
    Future<Boolean> waiter = inBackground(() -> takeAndRelease(first.getLock(lock.getName())));
    String channel = "redisson_lock__channel:{" + lock.getName() + "}";
    eventually().until(() -> (Target.CLUSTER ? first.getShardedTopic(channel) : first.getTopic(channel))
        .countSubscribers() == 1);
    lock.unlock();
    assertTrue(result(waiter));
  }

  @Test
  void abandonedLockPassesOnWhenItsLeaseEnds() {
    RLock abandoned = first.getLock(unique("lock"));
    abandoned.lock(BRIEF.toMillis(), MILLISECONDS);
    assertTrue(takeAndRelease(second.getLock(abandoned.getName())));
    assertThrows(IllegalMonitorStateException.class, abandoned::unlock);
  }

  @Test
  void fairLockServesWaitersInOrder() throws Exception {
    RLock lock = first.getFairLock(unique("fair"));
    List<Object> queue = first.getList("redisson_lock_queue:{" + lock.getName() + "}");
    List<Integer> served = new CopyOnWriteArrayList<>();
    List<Future<?>> waiters = new ArrayList<>();
    lock.lock();
    for (int i = 0; i < 5; i++) {
      int number = i;
      waiters.add(inBackground(() -> {
        RLock turn = clientOf(number).getFairLock(lock.getName());
        turn.lock();
        served.add(number);
        turn.unlock();
        return null;
      }));
      eventually().until(() -> queue.size() == number + 1);
    }
    assertEquals(List.of(), served);
    lock.unlock();
    for (Future<?> waiter : waiters) {
      result(waiter);
    }
    assertEquals(List.of(0, 1, 2, 3, 4), served);
  }

  @Test
  void readWriteLockAdmitsReadersOrOneWriter() throws Exception {
    String name = unique("shared");
    RReadWriteLock here = first.getReadWriteLock(name);
    RReadWriteLock there = second.getReadWriteLock(name);
    here.readLock().lock();
    here.readLock().lock();
    assertTrue(there.readLock().tryLock());
    Future<Boolean> writer = inBackground(() -> takeAndRelease(there.writeLock()));
    there.readLock().unlock();
    here.readLock().unlock();
    // Unlocking reads the deadlines of the other holds from keys whose names it builds from numbers.
    assertFalse(there.writeLock().tryLock());
    assertEquals(1, here.readLock().getHoldCount());
    assertFalse(writer.isDone());
    here.readLock().unlock();
    assertTrue(result(writer));

    here.writeLock().lock();
    assertFalse(there.readLock().tryLock());
    assertFalse(there.writeLock().tryLock());
    here.writeLock().unlock();
    assertTrue(takeAndRelease(there.readLock()));
  }

  @Test
  void semaphoreBoundsItsHolders() throws Exception {
    RSemaphore semaphore = first.getSemaphore(unique("semaphore"));
    assertTrue(semaphore.trySetPermits(3));
    assertFalse(semaphore.trySetPermits(9));
    assertTrue(semaphore.tryAcquire(3));
    assertFalse(second.getSemaphore(semaphore.getName()).tryAcquire());
    semaphore.release(3);

    AtomicInteger holders = new AtomicInteger();
    inParallel(8, worker -> {
      RSemaphore shared = clientOf(worker).getSemaphore(semaphore.getName());
      for (int i = 0; i < 20; i++) {
        shared.acquire();
        assertTrue(holders.incrementAndGet() <= 3);
        assertTrue(shared.availablePermits() < 3);
        holders.decrementAndGet();
        shared.release();
      }
    });
    assertEquals(3, semaphore.availablePermits());
  }

  @Test
  void rateLimiterSharesItsPermits() throws Exception {
    RRateLimiter limiter = first.getRateLimiter(unique("limiter"));
    RedisException unset = assertThrows(RedisException.class, limiter::tryAcquire);
    assertTrue(unset.getMessage().contains("RateLimiter is not initialized"), unset.getMessage());

    assertTrue(limiter.trySetRate(RateType.OVERALL, 25, HOUR));
    AtomicInteger granted = new AtomicInteger();
    inParallel(4, worker -> {
      for (int i = 0; i < 20; i++) {
        if (clientOf(worker).getRateLimiter(limiter.getName()).tryAcquire()) {
          granted.incrementAndGet();
        }
      }
    });
    assertEquals(25, granted.get());
    assertEquals(0, limiter.availablePermits());
  }

  @Test
  void rateLimiterGetsItsPermitsBack() {
    RRateLimiter limiter = second.getRateLimiter(unique("limiter"));
    assertTrue(limiter.trySetRate(RateType.OVERALL, 5, BRIEF));
    long started = System.currentTimeMillis();
    for (int i = 0; i < 3; i++) {
      assertTrue(limiter.tryAcquire(5, PATIENCE));
    }
    assertTrue(System.currentTimeMillis() - started >= 2 * BRIEF.toMillis());
    eventually().until(() -> limiter.availablePermits() == 5);
  }

  private static boolean takeAndRelease(RLock lock) {
    lock.lock();
    boolean held = lock.isHeldByCurrentThread();
    lock.unlock();
    return held;
  }
}
