import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;

/** What all scenarios share: names that collide with nothing, patient waiting, and threads. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 2, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class Scenarios {
  static final Duration PATIENCE = Duration.ofSeconds(60);
  /** A lifetime whose end is awaited. Nothing may rely on being quicker than this. */
  static final Duration BRIEF = Duration.ofMillis(200);
  /** A lifetime that no scenario outlasts. */
  static final Duration HOUR = Duration.ofHours(1);

  interface Worker {
    void run(int number) throws Exception;
  }

  static String unique(String prefix) {
    return prefix + "-" + UUID.randomUUID();
  }

  /** Polls in the caller's thread, since Redisson's locks belong to a thread. */
  static ConditionFactory eventually() {
    return Awaitility.await().atMost(PATIENCE).pollInterval(Duration.ofMillis(20)).pollInSameThread();
  }

  static <T> T next(BlockingQueue<T> events) throws InterruptedException {
    T event = events.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    assertNotNull(event, "no event arrived");
    return event;
  }

  static <T> T result(Future<T> future) throws Exception {
    return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
  }

  static <T> Future<T> inBackground(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  /** Runs the worker in that many threads at once, and fails if any of them does. */
  static void inParallel(int threads, Worker worker) throws Exception {
    List<Future<?>> tasks = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      int number = i;
      tasks.add(inBackground(() -> {
        worker.run(number);
        return null;
      }));
    }
    for (Future<?> task : tasks) {
      result(task);
    }
  }

  /** Whether a remaining time is what is left of the lifetime, given that no scenario runs for five minutes. */
  static boolean isAlmost(Duration lifetime, long remainingMillis) {
    return remainingMillis <= lifetime.toMillis() && remainingMillis > lifetime.minusMinutes(5).toMillis();
  }
}
