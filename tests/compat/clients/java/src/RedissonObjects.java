import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.redisson.api.BatchOptions;
import org.redisson.api.BatchOptions.ExecutionMode;
import org.redisson.api.RBatch;
import org.redisson.api.RBloomFilter;
import org.redisson.api.RTopic;
import org.redisson.api.RedissonClient;

class RedissonObjects extends RedissonScenarios {
  @Test
  void bloomFilterMissesNothingAndErrsRarely() {
    RBloomFilter<String> filter = first.getBloomFilter(unique("bloom"));
    assertTrue(filter.tryInit(2000, 0.01));
    assertFalse(second.getBloomFilter(filter.getName()).tryInit(10, 0.5));
    List<String> members = words("member", 1000);
    filter.add(members);
    assertFalse(filter.add("member0"));

    RBloomFilter<String> seen = second.getBloomFilter(filter.getName());
    assertEquals(1000, seen.contains(members));
    assertTrue(seen.contains(words("stranger", 1000)) <= 10);
    assertEquals(1000, seen.count(), 50);
  }

  @Test
  void topicDeliversInOrder() throws Exception {
    String name = unique("topic");
    deliversInOrder(first.getTopic(name), second.getTopic(name));
  }

  @Test
  void shardedTopicDeliversInOrder() throws Exception {
    String name = unique("topic");
    deliversInOrder(second.getShardedTopic(name), first.getShardedTopic(name));
  }

  @Test
  void batchAnswersInOrderInEveryMode() {
    for (RedissonClient client : List.of(first, second)) {
      for (ExecutionMode mode : ExecutionMode.values()) {
        String tag = "{" + unique("batch") + "}";
        RBatch batch = client.createBatch(BatchOptions.defaults().executionMode(mode));
        batch.getMap(tag + "map").putAsync("k", "old");
        batch.getMap(tag + "map").putAsync("k", "new");
        batch.getAtomicLong(tag + "count").addAndGetAsync(7);
        batch.getMapCache(tag + "cache").fastPutAsync("k", "v", 1, TimeUnit.HOURS);
        batch.getMap(tag + "map").getAsync("k");
        assertEquals(Arrays.asList(null, "old", 7L, true, "new"), batch.execute().getResponses(), mode.name());
        client.getMapCache(tag + "cache").destroy();
      }
    }
  }

  @Test
  void batchRunsWithRepliesSwitchedOff() {
    String name = unique("count");
    RBatch batch = first.createBatch(BatchOptions.defaults().skipResult());
    for (int i = 0; i < 500; i++) {
      batch.getAtomicLong(name).incrementAndGetAsync();
    }
    batch.execute();
    assertEquals(500, first.getAtomicLong(name).get());
  }

  private static void deliversInOrder(RTopic publisher, RTopic subscriber) throws InterruptedException {
    BlockingQueue<String> received = new LinkedBlockingQueue<>();
    int listener = subscriber.addListener(String.class, (channel, message) -> received.add(message));
    assertEquals(1, subscriber.countSubscribers());
    List<String> messages = words("message", 200);
    messages.forEach(publisher::publish);
    for (String message : messages) {
      assertEquals(message, next(received));
    }
    subscriber.removeListener(listener);
    eventually().until(() -> subscriber.countSubscribers() == 0);
  }

  private static List<String> words(String prefix, int count) {
    return IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
  }
}
