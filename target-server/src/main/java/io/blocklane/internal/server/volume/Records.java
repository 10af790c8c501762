package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;

/** A durable key-value store for small strings, such as the catalog and the reservations. */
public interface Records {
    SortedMap<String, String> withPrefix(String prefix) throws IOException;

    /** Applies the edits atomically. They are durable on return. */
    void commit(List<Edit> edits) throws IOException;

    static void applyAll(List<Edit> edits, Map<String, String> to) {
        edits.forEach(edit -> to.compute(edit.key(), (key, old) -> edit instanceof Put put ? put.value() : null));
    }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "edit")
    @JsonSubTypes({@JsonSubTypes.Type(Put.class), @JsonSubTypes.Type(Remove.class)})
    sealed interface Edit {
        String key();
    }

    @JsonTypeName("Put")
    record Put(
            @JsonProperty("key") String key,
            @JsonProperty("value") String value) implements Edit {}

    @JsonTypeName("Remove")
    record Remove(@JsonProperty("key") String key) implements Edit {}
}
