package io.blocklane.internal.verbs.rdmacore;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.verbs.RdmaException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RejectionsTest {
    private static final int PADDED_LENGTH = 148;

    @ParameterizedTest
    @CsvSource({
        "8, nothing listens",
        "10, stale connection",
        "26, MTU",
        "31, reject reason 31",
        "28, gave no reason",
        "-111, nothing listens"
    })
    void aRejectionWithOnlyPaddingIsNotTakenForTheApplicationsAnswer(int status, String message) {
        assertThat(Rejections.explain("connect", status, new byte[PADDED_LENGTH]))
                .isNotInstanceOf(RdmaException.Rejected.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(ints = {28, -111})
    void theApplicationsAnswerIsPassedOn(int status) {
        assertThat(Rejections.explain("connect", status, new byte[] {1, 0}))
                .isInstanceOfSatisfying(
                        RdmaException.Rejected.class,
                        rejected -> assertThat(rejected.privateData()).containsExactly(1, 0));
    }
}
