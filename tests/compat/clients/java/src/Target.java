import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.net.Socket;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisMovedDataException;

/** The servers under test, as the environment describes them: see ../../__init__.py. */
final class Target {
  static final List<HostAndPort> ADDRESSES =
      Arrays.stream(variable("SCENARIO_ADDRESSES").split(",")).map(HostAndPort::from).toList();
  static final boolean CLUSTER = variable("SCENARIO_MODE").equals("cluster");

  private Target() {}

  /** The primary that holds a key. Settings and keyspace events belong to a node, not to the cluster. */
  static HostAndPort ownerOf(String key) {
    try (Jedis node = connect(ADDRESSES.get(0))) {
      node.exists(key);
      return ADDRESSES.get(0);
    } catch (JedisMovedDataException moved) {
      return moved.getTargetNode();
    }
  }

  static void setKeyspaceEvents(HostAndPort address, String flags) {
    try (Jedis node = connect(address)) {
      node.configSet("notify-keyspace-events", flags);
    }
  }

  /** Has the service interrupted, and returns when it is back. Data may or may not survive. */
  static void interrupt() throws IOException {
    HostAndPort interrupter = HostAndPort.from(variable("SCENARIO_INTERRUPTER"));
    try (Socket socket = new Socket(interrupter.getHost(), interrupter.getPort())) {
      assertEquals("back", new String(socket.getInputStream().readAllBytes()));
    }
  }

  private static Jedis connect(HostAndPort address) {
    return new Jedis(address.getHost(), address.getPort(), (int) Scenarios.PATIENCE.toMillis());
  }

  private static String variable(String name) {
    return Objects.requireNonNull(System.getenv(name), name + " is not set");
  }
}
