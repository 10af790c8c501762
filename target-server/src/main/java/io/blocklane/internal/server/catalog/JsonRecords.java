package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Values of one type, stored as JSON records under one key prefix. */
public record JsonRecords<T>(String prefix, Class<T> type) {
    private static final ObjectMapper JSON = new ObjectMapper();

    public SortedMap<String, T> load(Records records) throws IOException {
        SortedMap<String, T> values = new TreeMap<>();
        for (Map.Entry<String, String> stored : records.withPrefix(prefix).entrySet()) {
            values.put(stored.getKey().substring(prefix.length()), parse(stored.getKey(), stored.getValue()));
        }
        return values;
    }

    /** The edits that turn {@code before} into {@code after}. */
    public List<Records.Edit> edits(Map<String, T> before, Map<String, T> after) {
        return unencodedEdits(before, after).map(Supplier::get).toList();
    }

    /** Like {@link #edits}, but each edit is encoded only when its supplier is called. */
    Stream<Supplier<Records.Edit>> unencodedEdits(Map<String, T> before, Map<String, T> after) {
        return Stream.concat(
                after.entrySet().stream()
                        .filter(entry -> !entry.getValue().equals(before.get(entry.getKey())))
                        .map(entry -> () -> put(entry.getKey(), entry.getValue())),
                before.keySet().stream()
                        .filter(key -> !after.containsKey(key))
                        .map(key -> () -> new Records.Remove(prefix + key)));
    }

    private Records.Edit put(String key, T value) {
        try {
            return new Records.Put(prefix + key, JSON.writeValueAsString(value));
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Parses a record. A field that this build does not know is an error, because the next edit of the record would
     * drop it.
     */
    private T parse(String key, String json) throws IOException {
        try {
            return JSON.readValue(json, type);
        } catch (UnrecognizedPropertyException e) {
            throw new IOException(
                    "the record " + Names.quote(key) + " has the field " + Names.quote(e.getPropertyName())
                            + ", which only a newer release knows: upgrade this server",
                    e);
        }
    }

    /** Returns a copy of the values with the edits under this prefix applied. */
    SortedMap<String, T> apply(Map<String, T> before, List<Records.Edit> edits) throws IOException {
        SortedMap<String, T> values = new TreeMap<>(before);
        for (Records.Edit edit : edits) {
            if (edit.key().startsWith(prefix)) {
                String key = edit.key().substring(prefix.length());
                if (edit instanceof Records.Put put) {
                    values.put(key, parse(put.key(), put.value()));
                } else {
                    values.remove(key);
                }
            }
        }
        return values;
    }
}
