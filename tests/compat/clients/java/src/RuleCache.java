import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import redis.clients.jedis.JedisPubSub;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.params.SetParams;

/**
 * One instance of an application that caches compiled rules in its own memory, and behind that in the server.
 * A stored value is a SHA-256 digest followed by the rule. Instances announce changed keys on a channel.
 */
final class RuleCache implements AutoCloseable {
  static final Duration LIFETIME = Duration.ofDays(1);
  private static final int DIGEST_BYTES = 32;

  final Map<String, byte[]> local = new ConcurrentHashMap<>();
  final AtomicInteger compilations = new AtomicInteger();
  final AtomicInteger badDigests = new AtomicInteger();
  final AtomicInteger subscriptions = new AtomicInteger();

  private final UnifiedJedis jedis;
  private final String channel;
  private final Function<String, byte[]> compiler;
  private volatile JedisPubSub listener;
  private volatile boolean closed;

  /** Takes over the client, and returns once it is listening. */
  RuleCache(UnifiedJedis jedis, String channel, Function<String, byte[]> compiler) {
    this.jedis = jedis;
    this.channel = channel;
    this.compiler = compiler;
    Scenarios.inBackground(this::listen);
    Scenarios.eventually().until(() -> subscriptions.get() > 0);
  }

  static String key(String name, int version) {
    return "app:rule:{" + name + "}:{" + version + "}";
  }

  byte[] get(String key) {
    byte[] rule = local.get(key);
    if (rule == null) {
      rule = fetch(key);
      local.put(key, rule);
    }
    return rule;
  }

  void invalidate(String key) {
    jedis.del(key);
    jedis.publish(channel, key);
  }

  @Override
  public void close() {
    closed = true;
    listener.unsubscribe();
    Scenarios.eventually().until(() -> !listener.isSubscribed());
    jedis.close();
  }

  private byte[] fetch(String key) {
    byte[] stored = jedis.get(key.getBytes(UTF_8));
    if (stored != null) {
      byte[] rule = Arrays.copyOfRange(stored, DIGEST_BYTES, stored.length);
      if (Arrays.equals(stored, withDigest(rule))) {
        return rule;
      }
      badDigests.incrementAndGet();
    }
    compilations.incrementAndGet();
    byte[] rule = compiler.apply(key);
    jedis.set(key.getBytes(UTF_8), withDigest(rule), SetParams.setParams().ex(LIFETIME.toSeconds()));
    return rule;
  }

  private Void listen() throws InterruptedException {
    while (!closed) {
      listener = new JedisPubSub() {
        @Override
        public void onSubscribe(String name, int count) {
          local.clear(); // Announcements may have been missed.
          subscriptions.incrementAndGet();
        }

        @Override
        public void onMessage(String name, String key) {
          local.remove(key);
        }
      };
      try {
        jedis.subscribe(listener, channel);
      } catch (JedisException lost) {
        Thread.sleep(50);
      }
    }
    return null;
  }

  private static byte[] withDigest(byte[] rule) {
    try {
      byte[] digest = MessageDigest.getInstance("SHA-256").digest(rule);
      return ByteBuffer.allocate(DIGEST_BYTES + rule.length).put(digest).put(rule).array();
    } catch (NoSuchAlgorithmException impossible) {
      throw new AssertionError(impossible);
    }
  }
}
