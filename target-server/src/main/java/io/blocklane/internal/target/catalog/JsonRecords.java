package io.blocklane.internal.target.catalog;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.target.volume.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Values of one type, stored as JSON records under one key prefix. */
public record JsonRecords<T>(String prefix, Class<T> type) {
    private static final ObjectMapper JSON = new ObjectMapper();

    public SortedMap<String, T> load(Records records) throws IOException {
        SortedMap<String, T> values = new TreeMap<>();
        for (Map.Entry<String, String> stored : records.withPrefix(prefix).entrySet()) {
            values.put(stored.getKey().substring(prefix.length()), JSON.readValue(stored.getValue(), type));
        }
        return values;
    }

    /** The edits that turn {@code before} into {@code after}. */
    public List<Records.Edit> edits(Map<String, T> before, Map<String, T> after) throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        for (Map.Entry<String, T> entry : after.entrySet()) {
            if (!entry.getValue().equals(before.get(entry.getKey()))) {
                edits.add(new Records.Put(prefix + entry.getKey(), JSON.writeValueAsString(entry.getValue())));
            }
        }
        before.keySet().stream()
                .filter(key -> !after.containsKey(key))
                .forEach(key -> edits.add(new Records.Remove(prefix + key)));
        return edits;
    }

    /** A copy of the values, with the edits under this prefix made. */
    SortedMap<String, T> apply(Map<String, T> before, List<Records.Edit> edits) throws IOException {
        SortedMap<String, T> values = new TreeMap<>(before);
        for (Records.Edit edit : edits) {
            if (edit.key().startsWith(prefix)) {
                String key = edit.key().substring(prefix.length());
                if (edit instanceof Records.Put put) {
                    values.put(key, JSON.readValue(put.value(), type));
                } else {
                    values.remove(key);
                }
            }
        }
        return values;
    }
}
