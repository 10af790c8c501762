package io.blocklane.internal.server.cluster.raft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLog;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.StorageImplUtils;
import org.apache.ratis.util.AutoCloseableLock;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CacheEvictionThreadTest {
    private static final RaftGroupMemberId MEMBER =
            RaftGroupMemberId.valueOf(RaftPeerId.valueOf("evicting"), RatisServer.idOf(1));

    /** Each term has a segment of its own, and these are more than the cache keeps. */
    private static final int TERMS = 6;

    @Test
    void aLogClosesWhileItsEvictionThreadWaitsForItsLock(@TempDir Path directory) throws IOException {
        try (RaftStorage storage = StorageImplUtils.newRaftStorage(
                directory.toFile(), SizeInBytes.ZERO, RaftStorage.StartupOption.FORMAT, null)) {
            storage.initialize();
            SegmentedRaftLog log = SegmentedRaftLog.newBuilder()
                    .setMemberId(MEMBER)
                    .setStorage(storage)
                    .setProperties(RatisServer.settings(Duration.ofSeconds(1), 1 << 20))
                    .build();
            log.open(RaftLog.INVALID_LOG_INDEX, null);
            Thread evicting = Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().startsWith(MEMBER + "-cacheEviction"))
                    .findAny()
                    .orElseThrow();
            CacheEvictionThread eviction = CacheEvictionThread.takeFrom(log);

            assertTimeoutPreemptively(Duration.ofSeconds(30), () -> closeWhileEvicting(log, evicting));
            eviction.stop();

            assertThat(log.isOpened()).isFalse();
            await().until(() -> !evicting.isAlive());
        }
    }

    private static void closeWhileEvicting(SegmentedRaftLog log, Thread evicting) throws IOException {
        // Ratis's eviction thread misses a signal that comes before it waits.
        await().until(() -> evicting.getState() == Thread.State.WAITING);
        try (AutoCloseableLock lock = log.writeLock()) {
            for (int index = 0; index < TERMS; index++) {
                log.appendEntry(LogEntryProto.newBuilder()
                                .setTerm(index + 1)
                                .setIndex(index)
                                .setStateMachineLogEntry(StateMachineLogEntryProto.getDefaultInstance())
                                .build())
                        .join();
            }
            await().until(() -> Stream.of(evicting.getStackTrace())
                    .anyMatch(frame -> frame.getMethodName().equals("writeLock")));
            log.close();
        }
    }
}
