package io.blocklane.internal.server.backup.repository;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;

/** A bucket in memory, with a hook before each request that can fail it, or let another writer get in first. */
final class MemoryBucket implements Bucket {
    interface Hook {
        void before(String request) throws IOException;
    }

    final SortedMap<String, byte[]> objects = new TreeMap<>();
    final List<String> requests = new ArrayList<>();
    Hook hook = request -> {};

    /** Runs the action once, before the request with this number from now on, where 0 is the next. */
    void at(int number, Hook action) {
        AtomicInteger left = new AtomicInteger(number);
        hook = request -> {
            if (left.getAndDecrement() == 0) {
                action.before(request);
            }
        };
    }

    private void note(String request) throws IOException {
        hook.before(request);
        requests.add(request);
    }

    @Override
    public void put(String name, byte[] content, int length) throws IOException {
        note("PUT " + name);
        objects.put(name, Arrays.copyOf(content, length));
    }

    @Override
    public Optional<byte[]> get(String name) throws IOException {
        note("GET " + name);
        return Optional.ofNullable(objects.get(name)).map(byte[]::clone);
    }

    @Override
    public void delete(String name) throws IOException {
        note("DELETE " + name);
        objects.remove(name);
    }

    @Override
    public void list(String folder, Visitor visitor) throws IOException {
        note("LIST " + folder);
        for (Map.Entry<String, byte[]> object : new TreeMap<>(objects.subMap(folder, folder + "~")).entrySet()) {
            visitor.visit(object.getKey().substring(folder.length()), object.getValue().length);
        }
    }

    @Override
    public List<String> foldersIn(String folder) throws IOException {
        note("LIST " + folder);
        return objects.subMap(folder, folder + "~").keySet().stream()
                .map(name -> name.substring(folder.length()).split("/", 2)[0])
                .distinct()
                .toList();
    }

    @Override
    public void close() {}
}
