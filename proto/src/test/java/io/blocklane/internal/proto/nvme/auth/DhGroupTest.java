package io.blocklane.internal.proto.nvme.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigInteger;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DhGroupTest {
    /** Only the right constants make the formula give a safe prime. */
    @ParameterizedTest
    @EnumSource(names = "NONE", mode = EnumSource.Mode.EXCLUDE)
    void eachPrimeIsSafeAndFillsItsLength(DhGroup group) {
        BigInteger prime = group.prime();
        assertThat(prime.bitLength()).isEqualTo(group.length() * Byte.SIZE);
        assertThat(BigInteger.TWO.modPow(prime.shiftRight(1), prime)).isOne();
    }

    @Test
    void aValueThatWouldFixTheSecretIsRefused() {
        DhGroup group = DhGroup.FFDHE_2048;
        for (BigInteger value :
                List.of(BigInteger.ZERO, BigInteger.ONE, group.prime().subtract(BigInteger.ONE))) {
            assertThatThrownBy(() -> group.sharedSecret(DhGroup.newExponent(), value.toByteArray()))
                    .isInstanceOf(AuthenticationException.class);
        }
    }
}
