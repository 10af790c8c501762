package io.blocklane.internal.cli.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Turns a command line of URIs, job files and fio's flags into jobs. As in fio, each {@code --name} starts one. */
final class JobArguments {
    private static final String PLACE = "the command line";
    private static final List<String> QUICK_LOOK =
            List.of("--rw=randread", "--iodepth=32", "--runtime=10", "--time_based");

    private JobArguments() {}

    /** @throws IllegalArgumentException that names every problem */
    static List<Job> parse(List<String> arguments, Diagnostics remarks) throws IOException {
        List<Job> jobs = read(arguments, remarks).stream().map(Job::parse).toList();
        remarks.requireNoProblem();
        return jobs;
    }

    private static List<JobText> read(List<String> arguments, Diagnostics remarks) throws IOException {
        boolean onlyUris = arguments.stream().allMatch(argument -> isUri(argument));
        Queue<String> rest = Stream.concat(arguments.stream(), onlyUris ? QUICK_LOOK.stream() : Stream.of())
                .collect(Collectors.toCollection(ArrayDeque::new));
        JobSections flags = new JobSections(remarks);
        List<String> uris = new ArrayList<>();
        List<JobText> fromFiles = new ArrayList<>();
        while (!rest.isEmpty()) {
            String argument = rest.remove();
            if (argument.startsWith("-")) {
                readFlag(argument.replaceFirst("^--?", ""), rest, flags);
            } else if (isUri(argument)) {
                uris.add(argument);
            } else {
                List<JobText> jobs = JobFile.read(Path.of(argument), remarks);
                // Files run one after the other.
                jobs.get(0).put(JobKey.STONEWALL, new JobText.Entry("1", argument));
                fromFiles.addAll(jobs);
            }
        }
        List<JobText> jobs = Stream.concat(
                        fromFiles.stream().map(job -> job.overriddenBy(flags.global())), flags.jobs().stream())
                .collect(Collectors.toCollection(ArrayList::new));
        if (jobs.isEmpty()) {
            jobs.add(flags.global());
        }
        for (JobText job : jobs) {
            if (!uris.isEmpty()) {
                if (job.has(JobKey.FILENAME)) {
                    remarks.notice("the URI on the command line takes the place of filename");
                }
                job.put(JobKey.FILENAME, new JobText.Entry(String.join(" ", uris), PLACE));
            }
        }
        return jobs;
    }

    private static boolean isUri(String argument) {
        return !argument.startsWith("-") && argument.contains("://");
    }

    private static void readFlag(String flag, Queue<String> rest, JobSections flags) {
        String[] parts = flag.split("=", 2);
        boolean valueFollows = !JobKey.isSwitch(parts[0])
                && !rest.isEmpty()
                && !rest.element().startsWith("-")
                && (!isUri(rest.element()) || parts[0].equalsIgnoreCase(JobKey.FILENAME.toString()));
        String value = parts.length == 2 ? parts[1] : valueFollows ? rest.remove() : "";
        if (parts[0].equalsIgnoreCase(JobKey.NAME.toString())) {
            flags.begin(value, PLACE);
        } else {
            flags.current().set(parts[0], value, PLACE);
        }
    }
}
