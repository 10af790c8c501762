package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.server.backup.job.BackupJob;
import io.blocklane.internal.server.backup.job.BackupJobs;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.Catalog;
import java.io.IOException;
import java.util.List;

/** Implements the API's operations on backups to repositories. */
record BackupAdmin(Catalog catalog, BackupJobs jobs, ClusterAdmin cluster) {
    static BackupTarget targetOf(BackupApi.Repository repository) {
        BackupApi.S3 s3 = repository.s3();
        return BackupTarget.of(
                ApiValues.required(repository.url(), "url"),
                s3 == null
                        ? null
                        : BackupTarget.S3Access.of(
                                s3.endpoint(), s3.region(), s3.accessKeyId(), s3.secretAccessKey(), s3.sessionToken()),
                repository.key());
    }

    BackupApi.JobView backUp(BackupApi.NewBackup request) throws IOException {
        cluster.requireManagement();
        return view(jobs.startBackup(
                ApiValues.required(request.volume(), "volume"),
                targetOf(ApiValues.required(request.repository(), "repository")),
                DriveOperations.checked(request.rate()),
                request.full()));
    }

    BackupApi.JobView restore(BackupApi.NewRestore request) throws IOException {
        return view(jobs.startRestore(
                ApiValues.required(request.volume(), "volume"),
                targetOf(ApiValues.required(request.repository(), "repository")),
                request.from(),
                request.force(),
                catalog.placement(
                        request.replicas(),
                        request.groupWith(),
                        DriveOperations.choiceOf(request.drives(), request.copies())),
                DriveOperations.checked(request.rate())));
    }

    List<BackupApi.JobView> list() {
        return jobs.list().stream().map(BackupAdmin::view).toList();
    }

    BackupApi.JobView show(String id) {
        return view(jobs.find(id));
    }

    void cancel(String id) {
        jobs.find(id).cancel("it was cancelled");
    }

    private static BackupApi.JobView view(BackupJob job) {
        BackupJob.Subject subject = job.subject();
        boolean ended = job.hasEnded();
        String failure = ended ? job.failure().orElse(null) : null;
        return new BackupApi.JobView(
                job.id(),
                subject.kind() == BackupJob.Kind.BACKUP ? BackupApi.JobKind.BACKUP : BackupApi.JobKind.RESTORE,
                subject.volume(),
                subject.snapshot(),
                subject.url(),
                !ended
                        ? BackupApi.JobState.RUNNING
                        : failure == null ? BackupApi.JobState.FINISHED : BackupApi.JobState.FAILED,
                subject.size(),
                job.position(),
                job.movedBytes(),
                job.sentBytes(),
                failure);
    }
}
