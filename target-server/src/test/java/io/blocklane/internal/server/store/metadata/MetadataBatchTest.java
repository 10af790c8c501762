package io.blocklane.internal.server.store.metadata;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.store.metadata.MetadataBatch.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class MetadataBatchTest {
    private static byte[] bytes(String text) {
        return text.getBytes(US_ASCII);
    }

    private static String describe(Change change) {
        String key = new String(change.key(), US_ASCII);
        if (change instanceof Change.Put put) {
            return key + "=" + new String(put.value(), US_ASCII);
        }
        return change instanceof Change.Append append ? key + "+" + new String(append.value(), US_ASCII) : key + "-";
    }

    private static List<String> contentOf(MetadataBatch batch) {
        List<String> content = new ArrayList<>();
        batch.forEach(change -> content.add(describe(change)));
        return content;
    }

    @Test
    void changesOfAnyKindAndSizeComeBackInOrder() {
        SplittableRandom random = new SplittableRandom(1);
        MetadataBatch batch = new MetadataBatch();
        List<String> expected = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            byte[] key = bytes("key" + i);
            byte[] value = bytes("v".repeat(random.nextInt(1 << random.nextInt(14))));
            Change change = List.of(new Change.Put(key, value), new Change.Append(key, value), new Change.Delete(key))
                    .get(random.nextInt(3));
            batch.add(change);
            expected.add(describe(change));
        }
        assertThat(contentOf(batch)).isEqualTo(expected);
        assertThat(batch.size()).isEqualTo(expected.size());
    }

    @Test
    void batchesThatShareChangesGrowIndependently() {
        MetadataBatch first = new MetadataBatch().put(bytes("shared"), bytes("1"));
        MetadataBatch second = new MetadataBatch().delete(bytes("before")).addAll(first);
        first.put(bytes("first"), bytes("2"));
        second.put(bytes("second"), bytes("3"));
        assertThat(contentOf(first)).containsExactly("shared=1", "first=2");
        assertThat(contentOf(second)).containsExactly("before-", "shared=1", "second=3");
        assertThat(second.size()).isEqualTo(3);
    }
}
