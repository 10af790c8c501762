package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.Mount;
import io.blocklane.internal.server.config.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Which threads run when and where, checked against the volumes before any of them starts. */
record Plan(List<Phase> phases) {
    static final int MAX_WORKERS = 256;
    private static final long MAX_BUFFER_BYTES = 2L << 30;

    /**
     * One copy of a job, and its range of the volume.
     *
     * @param number the copy's number among all copies of all jobs, from 1
     */
    record Assignment(Job job, Mount mount, long start, long length, long seed, int number) {
        boolean overlaps(Assignment other) {
            return mount == other.mount && start < other.start + other.length && other.start < start + length;
        }
    }

    /** The assignments that are reported as one. */
    record Entry(int group, List<Assignment> assignments) {}

    /** The entries that run concurrently. */
    record Phase(List<Entry> entries) {
        List<Assignment> assignments() {
            return entries.stream()
                    .flatMap(entry -> entry.assignments().stream())
                    .toList();
        }
    }

    static Plan of(List<Job> jobs, Map<List<String>, Mount> mounts, Consumer<String> notices) {
        List<Phase> phases = new ArrayList<>();
        int group = -1;
        boolean merged = false;
        int copiesBefore = 0;
        for (int i = 0; i < jobs.size(); i++) {
            Job job = jobs.get(i);
            String awaited = job.sequencing().waitFor();
            require(
                    job,
                    awaited == null
                            || (jobs.subList(0, i).stream()
                                            .anyMatch(earlier -> earlier.name().equals(awaited))
                                    && jobs.subList(i, jobs.size()).stream()
                                            .noneMatch(later -> later.name().equals(awaited))),
                    "wait_for has to name a job that comes before it, and no other");
            if (i == 0 || job.sequencing().stonewall()) {
                phases.add(new Phase(new ArrayList<>()));
            }
            List<Entry> entries = phases.get(phases.size() - 1).entries();
            if (entries.isEmpty() || job.sequencing().newGroup()) {
                group++;
                merged = job.reporting().byGroup();
            }
            for (Assignment copy : assign(job, requireNonNull(mounts.get(job.uris())), i, copiesBefore, notices)) {
                if (!merged
                        || entries.isEmpty()
                        || entries.get(entries.size() - 1).group() != group) {
                    entries.add(new Entry(group, new ArrayList<>()));
                }
                entries.get(entries.size() - 1).assignments().add(copy);
            }
            copiesBefore += job.copies();
        }
        phases.forEach(phase -> check(phase.assignments()));
        return new Plan(phases);
    }

    private static List<Assignment> assign(
            Job job, Mount mount, int index, int copiesBefore, Consumer<String> notices) {
        int unit = job.unit();
        long offset = job.region().offset().of(mount.size(), unit);
        long increment = job.region().offsetIncrement().of(mount.size(), unit);
        long size = job.region().size().of(mount.size(), unit);
        if (job.region().fileSize() > 0) {
            require(job, job.region().fileSize() > offset, "its offset goes past its filesize");
            size = Math.min(size == 0 ? Long.MAX_VALUE : size, job.region().fileSize() - offset);
        }
        require(
                job,
                unit % mount.blockSize() == 0 && (offset | increment) % mount.blockSize() == 0,
                "bs, blockalign and offset have to be multiples of the volume's block size, " + mount.blockSize());
        if (job.verify() && job.changesData() && job.copies() > 1 && increment == 0) {
            notices.accept(
                    "the copies of job '" + job.name() + "' each take a part of its range, so that they can verify");
            size = (size == 0 ? mount.size() - offset : size) / job.copies() / unit * unit;
            increment = size;
            require(job, size > 0, "its range is too small for that many copies");
        }
        List<Assignment> copies = new ArrayList<>();
        for (int copy = 0; copy < job.copies(); copy++) {
            long start = offset + copy * increment;
            long length = (size == 0 ? mount.size() - start : size) / unit * unit;
            require(
                    job,
                    start < mount.size() && start + length <= mount.size(),
                    "its offset and size go past the volume's " + Sizes.format(mount.size()));
            require(job, length >= job.maxSize(), "its size is smaller than its bs");
            require(
                    job,
                    !job.verify() || !job.changesData() || length / unit <= Verifier.MAX_UNITS,
                    "with verify, its size can be at most " + Sizes.format((long) Verifier.MAX_UNITS * unit));
            copies.add(new Assignment(
                    job,
                    mount,
                    start,
                    length,
                    job.seed() + (long) index * MAX_WORKERS + copy,
                    copiesBefore + copy + 1));
        }
        return copies;
    }

    private static void check(List<Assignment> together) {
        long buffers = together.stream()
                .map(Assignment::job)
                .mapToLong(job -> (long) job.queueing().depth() * job.maxSize())
                .sum();
        long affordable = Math.min(MAX_BUFFER_BYTES, Runtime.getRuntime().maxMemory() / 2);
        if (together.size() > MAX_WORKERS || buffers > affordable) {
            throw new IllegalArgumentException("at most " + MAX_WORKERS
                    + " jobs can run at once, and their bs times iodepth can add up to " + Sizes.format(affordable));
        }
        for (int i = 0; i < together.size(); i++) {
            for (int j = 0; j < together.size(); j++) {
                Assignment verifying = together.get(i);
                Assignment other = together.get(j);
                require(
                        verifying.job(),
                        i == j || !verifying.job().verify() || !other.job().changesData() || !verifying.overlaps(other),
                        "it cannot verify a range that job '" + other.job().name()
                                + "' writes meanwhile: use offset and size, or stonewall");
            }
        }
    }

    private static void require(Job job, boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException("job '" + job.name() + "': " + otherwise);
        }
    }
}
