package io.blocklane.system.damage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.Server;
import io.blocklane.system.Background;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.awaitility.core.ConditionFactory;

/** The servers of an image, running in this process. */
final class Servers implements AutoCloseable {
    private final Image image;
    private final Function<String, Path> dataOf;
    private final Map<String, Server> running = new ConcurrentHashMap<>();

    Servers(Image image, Function<String, Path> dataOf) {
        this.image = image;
        this.dataOf = dataOf;
    }

    /** Other cases run in this process, so an exception on another thread says nothing of this one. */
    static ConditionFactory patiently() {
        return await().atMost(Duration.ofSeconds(60))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(150))
                .dontCatchUncaughtExceptions()
                .ignoreExceptionsInstanceOf(IOException.class);
    }

    void start(String server) throws IOException {
        running.put(server, image.start(server, dataOf.apply(server)));
    }

    void startAll() throws IOException {
        for (String server : image.servers()) {
            start(server);
        }
    }

    void stop(String server) throws IOException {
        running.remove(server).close();
    }

    /** Until each of the image's servers says that it is healthy, in whichever process it runs. */
    void awaitHealth() {
        patiently().untilAsserted(() -> {
            for (String server : image.servers()) {
                assertThat(Reader.health(image.homeIn(dataOf.apply(server))).toString())
                        .as("the health of " + server)
                        .contains("\"state\":\"ok\"");
            }
        });
    }

    @Override
    public void close() {
        Background.joinAll(List.copyOf(running.keySet()).stream().map(server -> Background.start(() -> stop(server))));
    }
}
