package io.blocklane.system.damage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Works out the cases from the files that are in the images, so that a new kind of file needs no word here. */
final class Cases {
    /** Nothing that these hold describes the volumes, so few offsets are spent on them. */
    private static final Pattern INCIDENTAL =
            Pattern.compile(".*(admin\\..*|ballast|LOG.*|OPTIONS.*|IDENTITY|\\.lock)");

    /** The numbers that RocksDB and Ratis give their files. */
    private static final Pattern SERIAL_NUMBER = Pattern.compile("\\d{6,}(?=\\.|$)|(?<=log_|inprogress_)\\d+(-\\d+)?$");

    /** A file of data that is larger than this gets the full number of offsets. */
    private static final int LARGE_BYTES = 64;

    private static final int CHUNK = 16;

    /** At how many seeded offsets a file is flipped, and truncated besides to nothing. */
    private record Effort(int flips, int truncations) {}

    private Cases() {}

    /** A case that would change nothing, such as truncating an empty file, is left out. */
    static List<Case> ofSingle(Image image, long seed) throws IOException {
        return List.copyOf(
                of(image, seed, new Effort(130, 20), new Effort(8, 2)).values());
    }

    /** The files of each drive, and the witness, with few offsets each. */
    static List<Case> ofPool(Image image, long seed) throws IOException {
        return List.copyOf(of(image, seed, new Effort(3, 1), new Effort(1, 0)).values());
    }

    /**
     * The images are of the same ending, and differ in their victims. Each kind of file meets each kind of damage in
     * one of them.
     */
    static List<Case> ofNodes(List<Image> images, long seed) throws IOException {
        Map<String, List<Case>> alike = new LinkedHashMap<>();
        for (Image image : images) {
            of(image, seed, new Effort(2, 1), new Effort(1, 0))
                    .forEach((kind, one) -> alike.computeIfAbsent(kind, unused -> new ArrayList<>())
                            .add(one));
        }
        // The choice must not depend on the other files, or a replay would choose differently: Ratis deletes its lock
        // files from the images when the first run exits.
        return alike.entrySet().stream()
                .map(kind -> kind.getValue()
                        .get(Math.floorMod(
                                kind.getKey().hashCode(), kind.getValue().size())))
                .toList();
    }

    /** The keys name the kind of file and of damage in a way that is the same for every image. */
    private static Map<String, Case> of(Image image, long seed, Effort ofLarge, Effort ofSmall) throws IOException {
        Map<String, Case> cases = new LinkedHashMap<>();
        Map<String, Integer> filesOfKind = new HashMap<>();
        Path data = image.dataOf(image.victim());
        for (Path file : Trees.list(data)) {
            List<Damage> damages = new ArrayList<>(List.of(new Damage.Delete()));
            damages.addAll(reversions(image, file));
            if (Files.isRegularFile(data.resolve(file))) {
                byte[] bytes = Files.readAllBytes(data.resolve(file));
                boolean large = bytes.length > LARGE_BYTES
                        && !INCIDENTAL.matcher(file.toString()).matches();
                SplittableRandom random = new SplittableRandom(seed + (image.name() + file).hashCode());
                damages.addAll(cutsAndFlips(bytes, large ? ofLarge : ofSmall, random));
            }
            String kind = kindOf(file) + " " + filesOfKind.merge(kindOf(file), 1, Integer::sum);
            Map<Class<?>, Integer> counts = new HashMap<>();
            for (Damage damage : damages.stream().distinct().toList()) {
                int number = counts.merge(damage.getClass(), 1, Integer::sum);
                cases.put(kind + " " + damage.getClass() + " " + number, new Case(image, file, damage));
            }
        }
        return cases;
    }

    static String kindOf(Path file) {
        return SERIAL_NUMBER.matcher(file.toString()).replaceAll("N");
    }

    private static List<Damage> cutsAndFlips(byte[] bytes, Effort effort, SplittableRandom random) {
        if (bytes.length == 0) {
            return List.of();
        }
        // Logs are padded with zeros, where most offsets would otherwise fall.
        int[] written = IntStream.iterate(0, at -> at < bytes.length, at -> at + CHUNK)
                .filter(at ->
                        IntStream.range(at, Math.min(at + CHUNK, bytes.length)).anyMatch(i -> bytes[i] != 0))
                .toArray();
        List<Damage> damages = new ArrayList<>(List.of(new Damage.Truncate(0)));
        for (int i = 0; i < effort.truncations(); i++) {
            damages.add(new Damage.Truncate(offset(bytes.length, written, i, random)));
        }
        for (int i = 0; i < effort.flips(); i++) {
            damages.add(new Damage.Flip(offset(bytes.length, written, i, random), random.nextInt(Byte.SIZE)));
        }
        return damages;
    }

    /**
     * Of every eight offsets, one is in the last record, which looks most like a torn write, and one anywhere at all.
     */
    private static int offset(int length, int[] written, int number, SplittableRandom random) {
        if (written.length == 0 || number % 8 == 7) {
            return random.nextInt(length);
        }
        int first = number % 8 == 1 ? Math.max(0, written.length - 4) : 0;
        int chunk = written[random.nextInt(first, written.length)];
        return random.nextInt(chunk, Math.min(chunk + CHUNK, length));
    }

    /** One for each earlier state of the file that differs from the later ones. */
    private static List<Damage> reversions(Image image, Path file) throws IOException {
        List<Damage> damages = new ArrayList<>();
        Path later = image.dataOf(image.victim()).resolve(file);
        for (int generation = Image.GENERATIONS; generation > 0; generation--) {
            Optional<Path> older = predecessor(image.older(generation), file);
            if (older.isPresent() && !isSame(older.get(), later)) {
                damages.add(new Damage.Revert(generation, older.get()));
                later = older.get();
            }
        }
        // The cases of a node or a pool take long, so they get only the latest and the earliest.
        return !image.victim().equals(Image.SINGLE) && damages.size() > 2
                ? List.of(damages.get(0), damages.get(2))
                : damages;
    }

    /** The file of that name or, if there was none yet, the last one of its kind. */
    private static Optional<Path> predecessor(Path olderCopy, Path file) throws IOException {
        return Files.exists(olderCopy.resolve(file))
                ? Optional.of(olderCopy.resolve(file))
                : Trees.list(olderCopy).stream()
                        .filter(other -> kindOf(other).equals(kindOf(file)))
                        .reduce((earlier, later) -> later)
                        .map(olderCopy::resolve);
    }

    private static boolean isSame(Path one, Path other) throws IOException {
        if (!Files.isDirectory(one)) {
            return Arrays.equals(Files.readAllBytes(one), Files.readAllBytes(other));
        }
        List<Path> content = Trees.list(one);
        if (!content.equals(Trees.list(other))) {
            return false;
        }
        for (Path path : content) {
            if (Files.isRegularFile(one.resolve(path)) && !isSame(one.resolve(path), other.resolve(path))) {
                return false;
            }
        }
        return true;
    }
}
