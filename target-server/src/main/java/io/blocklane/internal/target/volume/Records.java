package io.blocklane.internal.target.volume;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.io.IOException;
import java.util.List;
import java.util.SortedMap;

/** Small durable texts under text keys, such as the catalog and the reservations. */
public interface Records {
    SortedMap<String, String> withPrefix(String prefix) throws IOException;

    /** Atomic, and durable on return. */
    void commit(List<Edit> edits) throws IOException;

    @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, property = "edit")
    @JsonSubTypes({@JsonSubTypes.Type(Put.class), @JsonSubTypes.Type(Remove.class)})
    sealed interface Edit {
        String key();
    }

    record Put(String key, String value) implements Edit {}

    record Remove(String key) implements Edit {}
}
