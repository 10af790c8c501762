package io.blocklane.internal.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.cfg.EnumFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The request and response bodies of the REST API, shared with the command line. JSON names are in snake case. */
public final class Api {
    public static final ObjectMapper JSON = JsonMapper.builder()
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            // The catalog's types pin their stored names, which are in camel case.
            .enable(MapperFeature.ALLOW_EXPLICIT_PROPERTY_RENAMING)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            // If null were read as false, "read_only": null would grant write access.
            .enable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
            .addModule(new SimpleModule().setDeserializerModifier(new OmissiblePrimitives()))
            .enable(EnumFeature.WRITE_ENUMS_TO_LOWERCASE)
            .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
            .build();

    private Api() {}

    /**
     * @param from the snapshot or the volume to clone, which supplies the default size and block size
     */
    public record NewVolume(
            @Nullable String name,
            @Nullable Long size,
            @Nullable Integer blockSize,
            boolean writeBack,
            @Nullable String from,
            @Nullable Integer replicas,
            @Nullable String groupWith,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            List<String> drives,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            Integer copies,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            Map<String, String> labels) {
        /** A default volume. */
        public static NewVolume of(String name, long size) {
            return new NewVolume(name, size, null, false, null, null, null, null, null, null);
        }
    }

    /**
     * @param group the volume's replication group; 0 on a single server
     * @param copies the drives that it is on; null in a cluster
     * @param move null unless it is being copied to another group or to other nodes
     * @param labels empty from an older server, which sends none
     * @param lastBackup when the newest snapshot that is in a repository was taken
     * @param deleted whether only its snapshots remain
     */
    public record VolumeView(
            String name,
            long size,
            long live,
            long heldBySnapshots,
            long reclaiming,
            int blockSize,
            boolean writeBack,
            String wwid,
            @Nullable String origin,
            int snapshots,
            boolean ready,
            boolean exported,
            Limits limits,
            int replicas,
            int group,
            DriveApi.@Nullable CopiesView copies,
            @Nullable MoveView move,
            @JsonSetter(nulls = Nulls.AS_EMPTY) Map<String, String> labels,
            @Nullable String lastBackup,
            boolean deleted) {}

    public record NewName(@Nullable String name) {}

    /**
     * An omitted field keeps its current value.
     *
     * @param labels the labels to add or change
     * @param removeLabels the keys of the labels to take away
     */
    public record NewSettings(
            @Nullable Boolean writeBack,
            @Nullable Map<String, String> labels,
            @Nullable List<String> removeLabels) {}

    /** @param saveAs a name for a snapshot of the volume as it is before the rollback, with which that can be undone */
    public record Rollback(
            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String saveAs) {}

    /**
     * Where a volume should be in its cluster. Exactly one of the first three fields is set.
     *
     * @param leaveGroup the number of a group that the volume should not be in
     * @param wholeGroup whether all volumes of its group get the number of replicas
     * @param rate the limit of the copying, in bytes a second
     * @param force to go on although volumes lose replicas that the request does not ask to take from them
     */
    public record NewMove(
            @Nullable String groupWith,
            @Nullable Integer leaveGroup,
            @Nullable Integer replicas,
            boolean wholeGroup,
            @Nullable Long rate,
            boolean force) {}

    /**
     * @param group the group that the volume will be in, which is its present one if only that group's nodes change
     * @param problem what keeps the copying from going on
     */
    public record MoveView(
            int group,
            int replicas,
            DriveApi.@Nullable Progress progress,
            @Nullable String problem) {}

    /** The rate caps of a volume, where 0 is no cap. The bandwidth is in bytes a second. */
    public record Limits(long iops, long bandwidth) {}

    public record NewSize(long size, boolean force) {}

    /** Each name has the form {@code VOLUME@SNAPSHOT}. */
    public record NewSnapshots(@Nullable List<String> names) {}

    public record SnapshotView(
            String name,
            String volume,
            String id,
            String taken,
            long size,
            long live,
            long exclusive,
            String wwid,
            boolean exported,
            @Nullable String schedule) {}

    /**
     * The space that all volumes use together, in bytes.
     *
     * @param used every stored block, counted once
     * @param reclaiming the part of {@code used} that is no longer referenced, and has yet to be freed
     * @param available the space left under the limit or, without a limit, on the disk
     * @param missingNodes in the sum over a cluster, the nodes that gave no figures
     * @param nodes how many nodes the figures are meant to cover
     */
    public record SpaceView(
            long used,
            long reclaiming,
            long available,
            long limit,
            int warnPercent,
            boolean warning,
            List<String> missingNodes,
            int nodes) {
        /** An older server sends no nodes. */
        public SpaceView {
            missingNodes = Objects.requireNonNullElse(missingNodes, List.of());
        }
    }

    /** An omitted field keeps its current value. */
    public record NewSpaceLimit(
            @Nullable Long limit, @Nullable Integer warnPercent) {}

    public record NewScrub(@Nullable Long rate) {}

    public enum ScrubState {
        NEVER,
        RUNNING,
        FINISHED,
        STOPPED,
        FAILED
    }

    /**
     * @param damagedBlocks all damaged blocks that were found, including the repaired ones
     * @param damage the ranges that are still damaged
     * @param differingGroups the groups whose replicas had different digests
     * @param differingVolumes the volumes and snapshots whose two copies had different digests
     */
    public record ScrubView(
            ScrubState state,
            long checked,
            long total,
            long damagedBlocks,
            List<Damage> damage,
            long repairedBlocks,
            List<Damage> repaired,
            List<Integer> differingGroups,
            List<String> differingVolumes,
            @Nullable String error) {
        /** An older server sends no volumes. */
        public ScrubView {
            differingVolumes = Objects.requireNonNullElse(differingVolumes, List.of());
        }
    }

    public record Damage(String volume, long offset, long length) {}

    public record CatalogRestored(List<String> missing) {}

    /** An omitted cap keeps its current value, and a value of 0 removes the cap. */
    public record NewLimits(@Nullable Long iops, @Nullable Long bandwidth) {}

    /**
     * In an update, an omitted field keeps its current value. Only {@code noChap} and {@code noDhchap} remove a secret.
     */
    public record NewHost(
            @Nullable String name,
            @Nullable List<String> iqns,
            @Nullable List<String> srpPortIds,
            @Nullable List<String> networks,
            @Nullable ChapCredentials chap,
            boolean noChap,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            List<String> nqns,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            DhchapKeys dhchap,

            @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean noDhchap,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            List<String> groups) {}

    /** Secrets are never sent back. */
    public record HostView(
            String name,
            List<String> iqns,
            List<String> srpPortIds,
            List<String> networks,
            @Nullable String chapUser,
            @Nullable String mutualChapUser,
            List<String> volumes,
            List<String> nqns,
            boolean dhchap,
            boolean mutualDhchap,
            List<String> groups) {
        /** An older server sends no NQNs and no groups. */
        public HostView {
            groups = Objects.requireNonNullElse(groups, List.of());
            nqns = Objects.requireNonNullElse(nqns, List.of());
        }
    }

    /** Set either {@code host} or {@code anyHost}, but not both. A group of hosts is given as {@code @GROUP}. */
    public record NewExport(
            @Nullable String volume,
            @Nullable String host,
            boolean anyHost,
            @Nullable String target,
            @Nullable Integer lun,
            boolean readOnly) {}

    /** @param host null for any host */
    public record Grant(@Nullable String host, boolean readOnly) {}

    /**
     * @param nqn the NVMe subsystem, or null if an older server does not say
     * @param uris one URI for each transport that is running; in a cluster, the leader's
     * @param paths every SCSI URI; in a cluster, those of every node. Programs mount all of them at once, and an older
     *     client knows no others
     * @param nvmePaths the same for NVMe
     */
    public record ExportView(
            String volume,
            String iqn,
            int lun,
            @Nullable String nqn,
            int nsid,
            List<Grant> hosts,
            SrpView srp,
            Map<String, String> uris,
            List<String> paths,
            List<String> nvmePaths,
            List<LaneView> lanes,
            List<String> warnings) {
        /** An older server sends no NVMe paths. */
        public ExportView {
            nvmePaths = Objects.requireNonNullElse(nvmePaths, List.of());
        }

        public List<String> allPaths() {
            return Stream.concat(paths.stream(), nvmePaths.stream()).toList();
        }
    }

    /** Shell commands or code that a user can paste to use an export. */
    public record Recipe(String name, String title, String text) {}

    /** A lane, with the target names by which an initiator selects it. */
    public record LaneView(
            String name,
            int weight,
            int tos,
            String iqn,
            SrpView srp,
            @Nullable String nqn) {}

    public record SrpView(String idExt, String iocGuid) {}

    /**
     * Makes a single server the first node of a new cluster. The certificates and the key are PEM text.
     *
     * @param node the name that the server gets
     * @param nodes every node, as NAME=IP
     */
    public record Adoption(
            @Nullable String node,
            @Nullable List<String> nodes,
            @Nullable String rack,
            @Nullable String certificate,
            @Nullable String key,
            @Nullable String authority) {
        @Override
        public String toString() {
            return "Adoption[" + node + "]";
        }
    }

    /**
     * @param replaces the node that the new node replaces
     */
    public record NewNode(
            @Nullable String name,
            @Nullable String address,
            @Nullable String replaces) {}

    public record NodeDrain(@Nullable Boolean drain) {}

    public record NodeMaintenance(@Nullable Boolean maintenance) {}

    public record NodeRemoval(@Nullable List<String> names, boolean force, boolean deleteVolumes) {}

    /** @param scope limits the token to the volumes and hosts of this scope, which include all that it makes */
    public record NewToken(
            @Nullable String name,
            boolean readOnly,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String scope) {}

    public record IssuedToken(String name, boolean readOnly, String token) {}

    public record TokenView(
            String name,
            boolean readOnly,
            @Nullable String created,
            @Nullable String scope) {}

    public enum HealthState {
        OK,
        DEGRADED,
        /** Writes fail, or hang. */
        FAILING
    }

    public enum ProblemCode {
        FAILED,
        STALLED,
        FULL,
        NEARLY_FULL,
        DAMAGED,
        NO_QUORUM,
        REPLICA_MISSING,
        NO_LEADER,
        REPLICAS_DIFFER,
        GROUP_FULL,
        UNFINISHED_CHANGE,
        PORTAL_DOWN,
        CONNECTION_LIMIT,
        SHARED_INITIATOR_NAME,
        DRIVE_DOWN,
        DRIVE_FULL,
        VOLUME_DEGRADED,
        VOLUME_OFFLINE,
        SCHEDULE_FAILED
    }

    public record Problem(ProblemCode code, String message) {}

    public record HealthView(HealthState state, List<Problem> problems) {}

    /**
     * @param failure why the store has failed, or null if it has not
     * @param notices why RDMA is off, if it is
     * @param warnings other conditions that an administrator should look into
     * @param dataPath how volumes' data gets to and from the disk, or null if an older server does not say
     */
    public record StatusView(
            String version,
            long pid,
            String started,
            HealthView health,
            @Nullable String failure,
            List<String> portals,
            List<String> notices,
            SpaceView space,
            Rates rates,
            Map<String, Rates> volumes,
            List<ConnectionView> connections,
            List<RefusalView> refusals,
            List<String> warnings,
            @Nullable String dataPath) {
        /** An older server sends no warnings. */
        public StatusView {
            warnings = Objects.requireNonNullElse(warnings, List.of());
        }
    }

    public record Rates(Rate read, Rate write) {}

    public record Rate(long iops, long bandwidth, long meanMicros, long p99Micros) {}

    /**
     * @param host null if no host record matches the initiator
     * @param node the node that has the connection; set only in the status of a whole cluster
     */
    public record ConnectionView(
            @Nullable String host,
            String initiator,
            String address,
            String transport,
            String target,
            String lane,
            List<String> volumes,
            String since,
            Rates rates,
            long errors,
            @Nullable String node) {
        public ConnectionView on(String name) {
            return new ConnectionView(
                    host, initiator, address, transport, target, lane, volumes, since, rates, errors, name);
        }
    }

    public record RefusalView(String who, String reason, String last, long count) {}

    /**
     * @param needsForce whether the same request would succeed with {@code force}
     */
    public record Failure(String error, boolean needsForce) {}
}
