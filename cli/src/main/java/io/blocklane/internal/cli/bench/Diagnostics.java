package io.blocklane.internal.cli.bench;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The problems and notices from parsing the jobs. Problems are collected, so that one run reports them all. */
final class Diagnostics {
    private static final int MAX_PROBLEMS = 30;

    /** Maps each problem to the first place where it occurred. */
    private final Map<String, String> problems = new LinkedHashMap<>();

    private final Set<String> notices = new LinkedHashSet<>();

    /** @param place empty if there is none to name */
    void problem(String place, String text) {
        problems.putIfAbsent(text, place);
    }

    void notice(String text) {
        notices.add(text);
    }

    List<String> notices() {
        return List.copyOf(notices);
    }

    /** @throws IllegalArgumentException with a message for the user */
    void requireNoProblem() {
        if (!problems.isEmpty()) {
            throw new IllegalArgumentException(problems.entrySet().stream()
                            .limit(MAX_PROBLEMS)
                            .map(problem ->
                                    (problem.getValue().isEmpty() ? "" : problem.getValue() + ": ") + problem.getKey())
                            .collect(Collectors.joining("; "))
                    + (problems.size() > MAX_PROBLEMS ? "; and " + (problems.size() - MAX_PROBLEMS) + " more" : ""));
        }
    }
}
