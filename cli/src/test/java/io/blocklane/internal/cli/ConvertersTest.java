package io.blocklane.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

/** Option values as people type them. */
class ConvertersTest {
    @Test
    void aPlusSignAddsToTheSize() {
        Converters.SizeChange.Converter converter = new Converters.SizeChange.Converter();

        assertThat(converter.convert("+1G")).isEqualTo(new Converters.SizeChange(1L << 30, true));
        assertThat(converter.convert("1G")).isEqualTo(new Converters.SizeChange(1L << 30, false));
    }

    @Test
    void aBandwidthIsInBytesAndNeverInBits() {
        assertThat(new Converters.Bandwidth().convert("200MB/s")).isEqualTo(200L << 20);
        assertThatThrownBy(() -> new Converters.Bandwidth().convert("200Mb/s")).hasMessageContaining("looks like bits");
    }

    @Test
    void countsAndPercentagesTakeTheirUnits() {
        assertThat(new Converters.Count().convert("10k")).isEqualTo(10_000);
        assertThat(new Converters.Percent().convert("70%")).isEqualTo(70);
    }
}
