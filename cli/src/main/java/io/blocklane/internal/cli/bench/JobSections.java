package io.blocklane.internal.cli.bench;

import java.util.ArrayList;
import java.util.List;

/** Collects options into jobs as fio does: a job starts with the global options that came before it. */
final class JobSections {
    private final JobText global;
    private final List<JobText> jobs = new ArrayList<>();
    private JobText current;

    JobSections(Diagnostics remarks) {
        global = new JobText(remarks);
        current = global;
    }

    void begin(String name, String place) {
        if (name.equalsIgnoreCase("global")) {
            current = global;
            return;
        }
        if (jobs.size() == Plan.MAX_WORKERS) {
            throw new IllegalArgumentException(place + ": there can be at most " + Plan.MAX_WORKERS + " jobs");
        }
        current = global.overriddenBy(global);
        current.put(JobKey.NAME, new JobText.Entry(name, place));
        jobs.add(current);
    }

    JobText current() {
        return current;
    }

    JobText global() {
        return global;
    }

    List<JobText> jobs() {
        return jobs;
    }
}
