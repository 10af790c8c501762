package io.blocklane.system.damage;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.InjectsFaults;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A sample of {@code scripts/damage-matrix}. */
@InjectsFaults
class DamageTest {
    private static final long SEED = 1;

    @TempDir
    Path folder;

    @Test
    void aSingleServerNeverServesWhatIsStale() throws IOException {
        DamageMatrix matrix = new DamageMatrix(folder, SEED, List.of(Image.SINGLE), List.of(Image.Ending.values()));
        matrix.takeImages();

        List<Case> sample = oneOfEach(
                matrix.cases(),
                one -> List.of(
                        one.image(), Cases.kindOf(one.file()), one.damage().getClass()));

        assertThat(sample).hasSizeGreaterThan(50);
        assertThat(matrix.run(sample)).isEmpty();
    }

    @Test
    void aKilledNodeRepairsItself() throws IOException {
        DamageMatrix matrix = new DamageMatrix(folder, SEED, List.of("n2"), List.of(Image.Ending.KILLED));
        matrix.takeImages();

        List<Case> sample = oneOfEach(
                matrix.cases().stream()
                        .filter(one -> one.file().toString().matches(".*(journal/0|slots/0|MANIFEST|log_).*"))
                        .toList(),
                one -> one.damage().getClass());

        assertThat(sample).hasSize(4);
        assertThat(matrix.run(sample)).isEmpty();
    }

    @Test
    void mirrorsAndAMoveOutlastDamageToOneDrive() throws IOException {
        DamageMatrix matrix = new DamageMatrix(folder, SEED, List.of(Image.POOL), List.of(Image.Ending.KILLED));
        matrix.takeImages();
        List<Case> sample = oneOfEach(
                matrix.cases().stream()
                        .filter(one -> one.file().toString().matches("first(|.*(journal/0|slots/0|MANIFEST).*)"))
                        .toList(),
                one -> one.damage().getClass());

        assertThat(sample).hasSize(4);
        assertThat(matrix.run(sample)).isEmpty();
    }

    private static List<Case> oneOfEach(List<Case> cases, Function<Case, ?> kind) {
        List<Case> shuffled = new ArrayList<>(cases);
        Collections.shuffle(shuffled, new Random(SEED));
        Set<Object> seen = new HashSet<>();
        return shuffled.stream().filter(one -> seen.add(kind.apply(one))).toList();
    }
}
