import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.redisson.api.EvictionMode;
import org.redisson.api.RListMultimap;
import org.redisson.api.RLocalCachedMap;
import org.redisson.api.RMap;
import org.redisson.api.RMapCache;
import org.redisson.api.RMapCacheNative;
import org.redisson.api.RSetMultimap;
import org.redisson.api.listener.MapExpiredListener;
import org.redisson.api.map.event.EntryCreatedListener;
import org.redisson.api.map.event.EntryExpiredListener;
import org.redisson.api.map.event.EntryRemovedListener;
import org.redisson.api.map.event.EntryUpdatedListener;
import org.redisson.api.options.LocalCachedMapOptions;
import org.redisson.api.options.LocalCachedMapOptions.SyncStrategy;
import org.redisson.client.codec.StringCodec;

class RedissonMaps extends RedissonScenarios {
  @Test
  void mapChangesEntriesConditionally() {
    RMap<String, String> map = first.getMap(unique("map"));
    assertNull(map.put("a", "1"));
    assertEquals("1", map.put("a", "2"));
    assertEquals("2", map.putIfAbsent("a", "3"));
    assertFalse(map.replace("a", "1", "4"));
    assertTrue(map.replace("a", "2", "4"));
    assertTrue(map.fastPut("b", "5"));
    assertFalse(map.remove("b", "6"));
    assertEquals("4+", map.merge("a", "+", String::concat));

    RMap<String, String> seen = second.getMap(map.getName());
    assertEquals(Map.of("a", "4+", "b", "5"), seen.readAllMap());
    assertEquals(Map.of("b", "5"), seen.getAll(Set.of("b", "absent")));
    assertEquals("5", seen.remove("b"));
    assertEquals(Set.of("a"), map.randomKeys(5));
    assertTrue(map.delete());
    assertFalse(seen.isExists());
  }

  @Test
  void mapCountsWithoutLosingIncrements() throws Exception {
    String name = unique("counts");
    inParallel(8, worker -> {
      RMap<String, Integer> counts = clientOf(worker).getMap(name, StringCodec.INSTANCE);
      for (int i = 0; i < 50; i++) {
        counts.addAndGet("hits", 1);
      }
    });
    assertEquals("400", first.getMap(name, StringCodec.INSTANCE).get("hits"));
  }

  @Test
  void mapIsIteratedAndSearchedByPattern() throws Exception {
    RMap<String, String> map = second.getMap(unique("map"), StringCodec.INSTANCE);
    map.putAll(numbered(100));
    // This call ignores HSCAN's cursor, so it is complete only if a compact hash comes back whole.
    assertEquals(10, result(map.readAllKeySetAsync("key*7")).size());

    Map<String, String> many = numbered(3000);
    map.putAll(many);
    Map<String, String> iterated = new HashMap<>();
    map.entrySet(100).forEach(entry -> iterated.put(entry.getKey(), entry.getValue()));
    assertEquals(many, iterated);
  }

  @Test
  void mapCacheExpiresEntries() {
    RMapCache<String, String> cache = first.getMapCache(unique("cache"));
    cache.put("forever", "1");
    cache.put("lasting", "2", 1, HOURS);
    cache.put("brief", "3", BRIEF.toMillis(), MILLISECONDS);
    assertEquals(-1, cache.remainTimeToLive("forever"));
    assertTrue(isAlmost(HOUR, cache.remainTimeToLive("lasting")));

    eventually().until(() -> cache.get("brief") == null);
    assertEquals(Map.of("forever", "1", "lasting", "2"), cache.readAllMap());
    eventually().until(() -> cache.size() == 2); // It counts expired entries until the eviction script has run.
    cache.destroy();
  }

  @Test
  void mapCacheExpiresIdleEntries() {
    RMapCache<String, String> cache = second.getMapCache(unique("cache"));
    cache.put("read", "1", 0, HOURS, 1, HOURS);
    cache.put("idle", "2", 0, MILLISECONDS, BRIEF.toMillis(), MILLISECONDS);
    eventually().until(() -> cache.size() == 1);
    assertNull(cache.get("idle"));

    eventually().alias("a read starts the idle time again").until(() -> {
      long before = cache.remainTimeToLive("read");
      assertEquals("1", cache.get("read"));
      return cache.remainTimeToLive("read") > before;
    });
    cache.destroy();
  }

  @Test
  void mapCacheEvictsLeastRecentlyUsed() {
    RMapCache<String, String> cache = first.getMapCache(unique("cache"));
    assertTrue(cache.trySetMaxSize(3, EvictionMode.LRU));
    for (String key : List.of("a", "b", "c")) {
      cache.put(key, key);
      awaitNextMillisecond();
    }
    cache.get("a");
    awaitNextMillisecond();
    cache.put("d", "d");
    assertEquals(Set.of("a", "c", "d"), cache.readAllKeySet());
    cache.destroy();
  }

  @Test
  void mapCacheTellsAnotherClientOfChanges() throws Exception {
    RMapCache<String, String> cache = first.getMapCache(unique("cache"));
    RMapCache<String, String> watched = second.getMapCache(cache.getName());
    BlockingQueue<String> events = new LinkedBlockingQueue<>();
    watched.addListener((EntryCreatedListener<String, String>) event ->
        events.add("created " + event.getKey() + " " + event.getValue()));
    watched.addListener((EntryUpdatedListener<String, String>) event ->
        events.add("updated " + event.getKey() + " " + event.getOldValue() + " " + event.getValue()));
    watched.addListener((EntryRemovedListener<String, String>) event ->
        events.add("removed " + event.getKey() + " " + event.getOldValue()));

    cache.put("k", "old");
    assertEquals("created k old", next(events));
    cache.put("k", "new", 1, HOURS);
    assertEquals("updated k old new", next(events));
    cache.remove("k");
    assertEquals("removed k new", next(events));
    cache.destroy();
  }

  @Test
  void mapCacheAnnouncesEveryExpiry() {
    RMapCache<String, String> cache = second.getMapCache(unique("cache"));
    RMapCache<String, String> watched = first.getMapCache(cache.getName());
    Map<String, String> expired = new ConcurrentHashMap<>();
    watched.addListener((EntryExpiredListener<String, String>) event -> expired.put(event.getKey(), event.getValue()));

    // The eviction script takes 100 entries a run, and stops publishing if PUBLISH counts no receiver.
    Map<String, String> entries = numbered(150);
    cache.putAll(entries, BRIEF.toMillis(), MILLISECONDS);
    eventually().untilAsserted(() -> assertEquals(entries, expired));
    assertEquals(0, cache.size());
    cache.destroy();
    watched.destroy();
  }

  @Test
  void mapCacheNativeExpiresEntries() {
    RMapCacheNative<String, String> cache = first.getMapCacheNative(unique("native"));
    assertEquals(-2, cache.remainTimeToLive("absent"));
    assertNull(cache.put("lasting", "1", HOUR));
    assertEquals("1", cache.putIfAbsent("lasting", "2", BRIEF));
    assertTrue(isAlmost(HOUR, cache.remainTimeToLive("lasting")));
    assertFalse(cache.expireEntryIfGreater("lasting", BRIEF));

    assertTrue(cache.fastPut("forever", "3", HOUR));
    assertTrue(cache.clearExpire("forever"));
    assertEquals(-1, cache.remainTimeToLive("forever"));

    cache.putAll(numbered(200), BRIEF);
    RMapCacheNative<String, String> seen = second.getMapCacheNative(cache.getName());
    eventually().until(() -> seen.size() == 2);
    assertEquals(Map.of("lasting", "1", "forever", "3"), seen.readAllMap());
  }

  @Test
  void mapCacheNativeAnnouncesExpiry() throws Exception {
    RMapCacheNative<String, String> cache = first.getMapCacheNative(unique("native"), StringCodec.INSTANCE);
    Target.setKeyspaceEvents(Target.ownerOf(cache.getName()), "Eh");
    BlockingQueue<String> events = new LinkedBlockingQueue<>();
    int listener = cache.addListener((MapExpiredListener) (name, field) -> events.add(name));

    cache.put("lasting", "1", HOUR);
    cache.put("unread", "2", BRIEF);
    assertEquals(cache.getName(), next(events));
    assertEquals(Set.of("lasting"), cache.readAllKeySet());
    cache.removeListener(listener);
  }

  @Test
  void localCachedMapIsInvalidatedByAnotherClient() {
    String name = unique("near");
    RMap<String, String> stored = first.getMap(name);
    stored.putAll(Map.of("changed", "old", "removed", "old", "kept", "old"));
    RLocalCachedMap<String, String> writer = first.getLocalCachedMap(LocalCachedMapOptions.name(name));
    RLocalCachedMap<String, String> reader = second.getLocalCachedMap(LocalCachedMapOptions.name(name));
    reader.preloadCache();
    assertEquals(Set.of("changed", "removed", "kept"), new HashSet<>(reader.cachedKeySet()));

    stored.put("kept", "unannounced");
    writer.put("changed", "new");
    writer.remove("removed");
    eventually().until(() -> Set.of("kept").equals(new HashSet<>(reader.cachedKeySet())));
    assertEquals("new", reader.get("changed"));
    assertNull(reader.get("removed"));
    assertEquals("old", reader.get("kept"));

    writer.clearLocalCache();
    eventually().until(() -> "unannounced".equals(reader.get("kept")));
    writer.destroy();
    reader.destroy();
  }

  @Test
  void localCachedMapIsUpdatedByAnotherClient() {
    LocalCachedMapOptions<String, String> options =
        LocalCachedMapOptions.<String, String>name(unique("near")).syncStrategy(SyncStrategy.UPDATE);
    RLocalCachedMap<String, String> reader = first.getLocalCachedMap(options);
    RLocalCachedMap<String, String> writer = second.getLocalCachedMap(options);
    Map<String, String> entries = numbered(50);
    entries.forEach(writer::fastPut);
    eventually().untilAsserted(() -> assertEquals(entries, new HashMap<>(reader.getCachedMap())));
    writer.destroy();
    reader.destroy();
  }

  @Test
  void listMultimapKeepsOrderAndDuplicates() {
    RListMultimap<String, String> multimap = first.getListMultimap(unique("lists"));
    multimap.putAll("a", List.of("x", "y", "x"));
    multimap.put("b", "z");
    assertEquals(List.of("x", "y", "x"), second.getListMultimap(multimap.getName()).getAll("a"));
    assertEquals(4, multimap.size());
    assertTrue(multimap.containsEntry("a", "y"));
    assertFalse(multimap.containsValue("w"));
    assertTrue(multimap.sizeInMemory() > 0);

    assertEquals(List.of("x", "y", "x"), multimap.replaceValues("a", List.of("w")));
    assertEquals(List.of("z"), multimap.removeAll("b"));
    assertEquals(Set.of("a"), multimap.readAllKeySet());
    assertTrue(multimap.delete());
    assertEquals(List.of(), multimap.getAll("a"));
  }

  @Test
  void setMultimapDropsDuplicatesAndExpiresWhole() {
    RSetMultimap<String, String> multimap = second.getSetMultimap(unique("sets"));
    assertTrue(multimap.put("a", "x"));
    assertFalse(multimap.put("a", "x"));
    multimap.putAll("b", List.of("x", "y", "z"));
    assertTrue(multimap.remove("b", "y"));
    assertEquals(Set.of("x", "z"), first.getSetMultimap(multimap.getName()).getAll("b"));
    assertEquals(3, multimap.size());
    assertEquals(2, multimap.keySize());

    // The script finds the sets' names in the hash: they are not among its declared keys.
    assertTrue(multimap.expire(BRIEF));
    eventually().until(() -> multimap.keySize() == 0 && multimap.getAll("b").isEmpty());
  }

  private static Map<String, String> numbered(int count) {
    Map<String, String> entries = new HashMap<>();
    for (int i = 0; i < count; i++) {
      entries.put("key" + i, "value" + i);
    }
    return entries;
  }

  /** RMapCache orders uses by the client's clock. */
  private static void awaitNextMillisecond() {
    long now = System.currentTimeMillis();
    eventually().until(() -> System.currentTimeMillis() > now);
  }
}
