package io.blocklane.internal.server.cluster.group;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class LeaseTest {
    private static final long MILLISECOND = TimeUnit.MILLISECONDS.toNanos(1);

    private final long aMinuteAgo = System.nanoTime() - TimeUnit.MINUTES.toNanos(1);
    private final Lease lease = new Lease();

    @Test
    void holdsForLessTimeThanASuccessorWaits() {
        lease.extendFrom(aMinuteAgo);
        assertThat(lease.holdsAt(aMinuteAgo + MILLISECOND)).isTrue();
        assertThat(lease.holdsAt(aMinuteAgo + Lease.SUCCESSOR_WAIT.toNanos())).isFalse();
    }

    @Test
    void doesNotHoldBeforeItsFirstEntryCommits() {
        assertThat(lease.holdsAt(aMinuteAgo)).isFalse();
    }

    /** A reader takes the time, and the leader's thread revokes the lease before that reader looks at it. */
    @Test
    void revokingAnExpiredLeaseDoesNotReviveIt() {
        lease.extendFrom(aMinuteAgo);
        long readAt = aMinuteAgo + Lease.SUCCESSOR_WAIT.toNanos();
        lease.revoke();
        assertThat(lease.holdsAt(readAt)).isFalse();
    }
}
