import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.cache.Cache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.RedisKeyExpiredEvent;
import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.SessionCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.data.redis.listener.KeyExpirationEventMessageListener;
import org.springframework.data.redis.listener.RedisMessageListenerContainer;
import redis.clients.jedis.HostAndPort;

/** Spring Data Redis over Lettuce, as Spring Boot sets it up. */
class SpringData extends Scenarios {
  private LettuceConnectionFactory factory;
  private StringRedisTemplate template;

  @BeforeAll
  void connect() {
    List<String> addresses = Target.ADDRESSES.stream().map(HostAndPort::toString).toList();
    factory = Target.CLUSTER
        ? started(new LettuceConnectionFactory(new RedisClusterConfiguration(addresses)))
        : factoryFor(Target.ADDRESSES.get(0));
    template = new StringRedisTemplate(factory);
  }

  @AfterAll
  void disconnect() {
    factory.destroy();
  }

  @Test
  void templateWorksWithEachType() {
    String value = unique("value");
    assertTrue(template.opsForValue().setIfAbsent(value, "41", HOUR));
    assertFalse(template.opsForValue().setIfAbsent(value, "0", HOUR));
    assertEquals(42, template.opsForValue().increment(value));
    assertTrue(isAlmost(HOUR, 1000 * template.getExpire(value)));

    String hash = unique("hash");
    template.opsForHash().putAll(hash, Map.of("name", "Zoë", "plan", "free"));
    assertEquals(Map.of("name", "Zoë", "plan", "free"), template.opsForHash().entries(hash));

    String list = unique("list");
    template.opsForList().rightPushAll(list, "a", "b", "c");
    assertEquals("a", template.opsForList().leftPop(list));
    assertEquals(List.of("b", "c"), template.opsForList().range(list, 0, -1));

    String board = unique("board");
    template.opsForZSet().add(board, "second", 2);
    assertEquals(2.5, template.opsForZSet().incrementScore(board, "first", 2.5));
    assertEquals(List.of("first", "second"), List.copyOf(template.opsForZSet().reverseRange(board, 0, -1)));
    assertEquals(4, template.delete(List.of(value, hash, list, board)));
  }

  @Test
  void templateRunsAScriptThatTheServerHasNotSeen() {
    String key = unique("owner");
    RedisScript<Boolean> release = RedisScript.of(
        "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) == 1 -- " + key, Boolean.class);
    template.opsForValue().set(key, "mine");
    assertFalse(template.execute(release, List.of(key), "theirs"));
    assertTrue(template.execute(release, List.of(key), "mine"));
    assertFalse(template.hasKey(key));
  }

  @Test
  void templateRetriesWatchedTransactions() throws Exception {
    String key = unique("balance");
    template.opsForValue().set(key, "0");
    LettuceConnectionFactory owner = factoryFor(Target.ownerOf(key)); // Spring has no transactions across a cluster.
    try {
      StringRedisTemplate node = new StringRedisTemplate(owner);
      inParallel(4, worker -> {
        for (int i = 0; i < 10; i++) {
          eventually().until(() -> node.execute(incrementIfUnchanged(key)));
        }
      });
    } finally {
      owner.destroy();
    }
    assertEquals("40", template.opsForValue().get(key));
  }

  @Test
  void serverInformationIsParsed() {
    // Spring Boot's health check reads this. In a cluster, each name starts with its node's address.
    Set<String> names = template
        .execute((RedisCallback<Set<String>>) connection -> connection.serverCommands().info().stringPropertyNames());
    assertTrue(names.stream().anyMatch(name -> name.endsWith("redis_version")), names.toString());
  }

  @Test
  void cacheManagerLoadsExpiresAndClears() {
    String briefName = unique("brief");
    RedisCacheConfiguration defaults = RedisCacheConfiguration.defaultCacheConfig();
    RedisCacheManager manager = RedisCacheManager
        .builder(RedisCacheWriter.create(factory, writer -> writer.immediateWrites()))
        .cacheDefaults(defaults.entryTtl(HOUR))
        .withCacheConfiguration(briefName, defaults.entryTtl(BRIEF))
        .build();
    manager.afterPropertiesSet();

    Cache users = manager.getCache(unique("users"));
    AtomicInteger loads = new AtomicInteger();
    for (int i = 0; i < 60; i++) {
      int id = i % 20;
      assertEquals(List.of("user", id), users.get(id, () -> {
        loads.incrementAndGet();
        return List.of("user", id);
      }));
    }
    assertEquals(20, loads.get());
    assertTrue(isAlmost(HOUR, 1000 * template.getExpire(users.getName() + "::7")));
    users.evict(7);
    assertNull(users.get(7));

    Cache brief = manager.getCache(briefName);
    brief.put("key", "value");
    eventually().until(() -> brief.get("key") == null);

    Cache orders = manager.getCache(unique("orders"));
    orders.put(1, "kept");
    assertEquals(19, template.keys(users.getName() + "::*").size());
    users.clear();
    assertEquals(Set.of(), template.keys(users.getName() + "::*"));
    assertEquals("kept", orders.get(1, String.class));
  }

  @Test
  void expiryListenerHearsOfKeysThatNobodyReads() throws Exception {
    String tag = "{" + unique("session") + "}";
    HostAndPort address = Target.ownerOf(tag);
    Target.setKeyspaceEvents(address, ""); // Spring switches the events on if it finds them off.
    LettuceConnectionFactory owner = factoryFor(address);
    RedisMessageListenerContainer container = new RedisMessageListenerContainer();
    container.setConnectionFactory(owner);
    container.setMaxSubscriptionRegistrationWaitingTime(PATIENCE.toMillis());
    container.afterPropertiesSet();
    try {
      Set<String> expired = ConcurrentHashMap.newKeySet();
      KeyExpirationEventMessageListener listener = new KeyExpirationEventMessageListener(container);
      listener.setApplicationEventPublisher(event -> {
        String key = new String(((RedisKeyExpiredEvent<?>) event).getSource());
        if (key.startsWith(tag)) {
          expired.add(key);
        }
      });
      listener.afterPropertiesSet();
      container.start();

      template.opsForValue().set(tag + "lasting", "", HOUR);
      Set<String> keys = new HashSet<>();
      for (int i = 0; i < 50; i++) {
        keys.add(tag + i);
        template.opsForValue().set(tag + i, "", BRIEF);
      }
      eventually().untilAsserted(() -> assertEquals(keys, expired));
    } finally {
      container.destroy();
      owner.destroy();
    }
  }

  private static SessionCallback<Boolean> incrementIfUnchanged(String key) {
    return new SessionCallback<>() {
      @Override
      @SuppressWarnings("unchecked") // The interface hides the template's types.
      public <K, V> Boolean execute(RedisOperations<K, V> operations) {
        RedisOperations<String, String> strings = (RedisOperations<String, String>) operations;
        strings.watch(key);
        int balance = Integer.parseInt(strings.opsForValue().get(key));
        strings.multi();
        strings.opsForValue().set(key, String.valueOf(balance + 1));
        return !strings.exec().isEmpty();
      }
    };
  }

  private static LettuceConnectionFactory factoryFor(HostAndPort node) {
    return started(new LettuceConnectionFactory(new RedisStandaloneConfiguration(node.getHost(), node.getPort())));
  }

  private static LettuceConnectionFactory started(LettuceConnectionFactory factory) {
    factory.afterPropertiesSet();
    return factory;
  }
}
