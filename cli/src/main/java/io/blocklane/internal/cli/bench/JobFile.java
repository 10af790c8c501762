package io.blocklane.internal.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads fio's job files. */
final class JobFile {
    private static final int MAX_BYTES = 1 << 20;
    private static final Pattern SECTION = Pattern.compile("\\[([^]]+)]");
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w+)}");

    private static final Pattern INCLUDE = Pattern.compile("(?i)include\\s+(.+)");
    /** The limit on the total number of includes, which also stops a file that includes itself. */
    private static final int MAX_INCLUDES = 256;

    private final Diagnostics remarks;
    private final JobSections sections;
    private boolean inSection;
    private int includes;

    private JobFile(Diagnostics remarks) {
        this.remarks = remarks;
        sections = new JobSections(remarks);
    }

    static List<JobText> read(Path file, Diagnostics remarks) throws IOException {
        JobFile reader = new JobFile(remarks);
        reader.readLines(file);
        if (reader.sections.jobs().isEmpty()) {
            throw new IllegalArgumentException(file + " has no job: add a section such as [job1]");
        }
        return reader.sections.jobs();
    }

    private void readLines(Path file) throws IOException {
        List<String> lines = text(file).replace("\uFEFF", "").lines().toList();
        for (int i = 0; i < lines.size(); i++) {
            String place = file + ":" + (i + 1);
            Optional<String> line = expand(lines.get(i).split("[#;]", 2)[0].strip(), place);
            if (line.isPresent() && !line.get().isEmpty()) {
                readLine(line.get(), file, place);
            }
        }
    }

    private void readLine(String line, Path file, String place) throws IOException {
        Matcher section = SECTION.matcher(line);
        Matcher include = INCLUDE.matcher(line);
        if (section.matches()) {
            sections.begin(section.group(1).strip(), place);
            inSection = true;
        } else if (include.matches()) {
            if (++includes > MAX_INCLUDES) {
                throw new IllegalArgumentException(
                        place + ": there are more than " + MAX_INCLUDES + " includes; does a file include itself?");
            }
            // As in fio: relative to the working directory or, failing that, to the file.
            Path named = Path.of(include.group(1));
            Path found = Files.exists(named) ? named : file.resolveSibling(named);
            if (!Files.isReadable(found)) {
                throw new IllegalArgumentException(place + ": cannot read the included file " + found);
            }
            readLines(found);
        } else if (inSection) {
            String[] parts = line.split("=", 2);
            sections.current().set(parts[0].strip(), parts.length == 1 ? "" : parts[1], place);
        } else {
            throw new IllegalArgumentException(place + ": expected [global], or a job's name in brackets");
        }
    }

    private static String text(Path file) throws IOException {
        byte[] bytes;
        // As a stream, so that /dev/stdin and process substitution work.
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_BYTES + 1);
        } catch (IOException e) {
            throw new IOException(file + " is neither a URI nor a readable job file", e);
        }
        if (bytes.length > MAX_BYTES) {
            throw new IOException(file + " is larger than the 1 MiB that a job file may have");
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw new IOException(file + " is not UTF-8 text: save it in that encoding", e);
        }
    }

    /** Expands the environment variables in a line. Returns empty if one of them is not set. */
    private Optional<String> expand(String line, String place) {
        List<String> unset = VARIABLE.matcher(line)
                .results()
                .map(found -> found.group(1))
                .filter(name -> System.getenv(name) == null)
                .toList();
        unset.forEach(name -> remarks.problem(place, "the environment variable " + name + " is not set"));
        return unset.isEmpty()
                ? Optional.of(VARIABLE.matcher(line)
                        .replaceAll(found -> Matcher.quoteReplacement(requireNonNull(System.getenv(found.group(1))))))
                : Optional.empty();
    }
}
