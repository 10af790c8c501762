package io.blocklane.internal.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads fio's job files. */
final class JobFile {
    private static final int MAX_BYTES = 1 << 20;
    private static final Pattern SECTION = Pattern.compile("\\[([^]]+)]");
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w+)}");

    private JobFile() {}

    static List<JobText> read(Path file, Consumer<String> notices) throws IOException {
        List<String> lines = text(file).replace("\uFEFF", "").lines().toList();
        JobSections sections = new JobSections();
        boolean inSection = false;
        for (int i = 0; i < lines.size(); i++) {
            String place = file + ":" + (i + 1);
            String line = expand(lines.get(i).split("[#;]", 2)[0].strip(), place);
            Matcher section = SECTION.matcher(line);
            if (section.matches()) {
                sections.begin(section.group(1).strip(), place);
                inSection = true;
            } else if (!line.isEmpty()) {
                if (!inSection) {
                    throw new IllegalArgumentException(place + ": expected [global], or a job's name in brackets");
                }
                String[] parts = line.split("=", 2);
                sections.current().set(parts[0].strip(), parts.length == 1 ? "" : parts[1], place, notices);
            }
        }
        if (sections.jobs().isEmpty()) {
            throw new IllegalArgumentException(file + " has no job: add a section such as [job1]");
        }
        return sections.jobs();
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

    private static String expand(String line, String place) {
        return VARIABLE.matcher(line).replaceAll(variable -> {
            String value = System.getenv(variable.group(1));
            if (value == null) {
                throw new IllegalArgumentException(
                        place + ": the environment variable " + variable.group(1) + " is not set");
            }
            return Matcher.quoteReplacement(value);
        });
    }
}
