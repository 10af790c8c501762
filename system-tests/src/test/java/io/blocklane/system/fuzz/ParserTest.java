package io.blocklane.system.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class ParserTest {
    /**
     * Some bytes of a valid input are changed, mostly near its start and to small or extreme values, and it may be cut.
     */
    @Property(seed = "1", tries = 12_000, shrinking = net.jqwik.api.ShrinkingMode.OFF)
    void aDamagedInputIsRefusedOrServedButBreaksNothing(@ForAll Parser parser, @ForAll long seed) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        List<byte[]> samples = parser.samples();
        byte[] input = samples.get(random.nextInt(samples.size())).clone();
        for (int changes = random.nextInt(1, 5); changes > 0; changes--) {
            input[random.nextInt(Math.min(input.length, 16 << random.nextInt(6)))] =
                    (byte) (random.nextBoolean() ? random.nextInt(-2, 9) : random.nextInt());
        }
        parser.consume(random.nextInt(8) == 0 ? Arrays.copyOf(input, random.nextInt(input.length)) : input);
    }

    @Test
    void aFailedStoreIsNotReadyAtOnce() throws IOException {
        try (HollowTarget target = Parser.loggedIn()) {
            target.store.failed = true;
            target.receive(Parser.frame(Parser.command(1, Cdb.of(Opcode.TEST_UNIT_READY), false, 0), new byte[0]));
            target.receive(
                    Parser.frame(Parser.command(2, Cdb.of(Opcode.READ_10).withCount(1), false, 512), new byte[0]));

            assertThat(target.outcomes.subList(1, 3)).containsOnly(Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED.data());
        }
    }
}
