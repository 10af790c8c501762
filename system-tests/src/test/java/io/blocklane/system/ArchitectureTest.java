package io.blocklane.system;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.blocklane.client.DeadlineException;
import io.blocklane.client.RailStatus;
import io.blocklane.client.Reservations;
import io.blocklane.client.ScsiException;
import io.blocklane.client.UnknownOutcomeException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Every package lists the packages that it may use, and only those above it in this list. A new package fails the test
 * until it has its place.
 */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("-tests.jar"))
            .importPackages("io.blocklane");

    /** Names leave out "io.blocklane." and "internal.". A name that ends in * stands for the packages below it too. */
    private static final String LAYERS = """
            proto:
            proto.scsi: proto
            proto.srp: proto proto.scsi
            proto.iscsi: proto proto.scsi
            proto.iser: proto proto.iscsi
            proto.nvme: proto proto.scsi
            proto.nvme.auth: proto.nvme
            os:
            verbs: os
            verbs.rdmacore: os verbs
            api: proto.iscsi proto.nvme.auth
            csi.wire:
            csi.common: proto proto.iscsi proto.nvme* api csi.wire
            csi.controller: proto proto.iscsi proto.nvme.auth api csi.wire csi.common
            csi.node: proto.iscsi proto.nvme.auth api csi.wire csi.common
            csi: api csi*
            client.internal.session: os verbs proto*
            client.internal.multipath: os client.internal.session
            client.internal.rdma: os verbs client.internal.session
            client.internal.scsi: proto proto.scsi client.internal.session client.internal.rdma
            client.internal.scsi.srp: verbs proto* client.internal.session client.internal.rdma client.internal.scsi
            client.internal.scsi.iscsi: verbs proto* client.internal.session client.internal.rdma client.internal.scsi
            client.internal.nvme: verbs proto* client.internal.session client.internal.rdma
            client.internal: verbs* client.internal.session client.internal.scsi* client.internal.nvme
            client: proto* client.internal client.internal.session client.internal.multipath
            server.common:
            server.volume: os
            server.store.device: os server.common server.volume
            server.store.metadata: server.common server.store.device
            server.store.space: server.common server.volume server.store.device server.store.metadata
            server.store.snapshot: os server.common server.volume server.store*
            server.store.map: os server.common server.volume server.store*
            server.store.journal: os server.common server.volume server.store*
            server.store.write: os server.common server.volume server.store*
            server.store.check: os server.volume server.store*
            server.store: os server.common server.volume server.store*
            server.catalog: proto proto.srp proto.iscsi proto.nvme* server.common server.volume
            server.backup: os proto server.volume server.catalog
            server.copy: os server.common server.volume
            server.backup.repository: server.volume server.store.device server.catalog server.backup
            server.backup.job: server.common server.volume server.catalog server.copy server.backup*
            server.schedule: server.volume server.catalog server.backup.job
            server.export.reservation: proto.scsi server.volume server.catalog
            server.export: proto server.common server.volume server.catalog server.export.reservation
            server.config: proto server.common server.catalog server.export
            server.pool.drive: os server.common server.volume server.store server.store.device server.catalog
            server.pool.records: server.common server.volume server.store server.store.device server.catalog server.pool*
            server.pool.io: os server.common server.volume server.store server.copy server.pool.drive
            server.pool.state: server.common server.volume server.store server.store.device server.catalog server.pool*
            server.pool.change: server.volume server.store server.catalog server.pool*
            server.pool.move: os server.common server.volume server.store server.config server.copy server.pool*
            server.pool: server.common server.volume server.store server.store.device server.catalog server.pool*
            server.cluster.node: os server.common server.volume server.store server.catalog server.config server.pool.drive
            server.cluster.raft: server.common server.volume server.cluster.node
            server.cluster.replica: os server.common server.volume server.store server.cluster*
            server.cluster.rpc: server.common server.volume server.catalog server.cluster*
            server.cluster.membership: server.common server.volume server.catalog server.cluster*
            server.cluster.resync: os server.common server.volume server.store server.catalog server.config
                server.copy server.cluster*
            server.cluster.group: os server.common server.volume server.store server.store.device server.catalog
                server.cluster*
            server.cluster.move: server.common server.volume server.store server.catalog server.config server.copy server.cluster*
            server.cluster: os api server.common server.volume server.store server.catalog server.pool.drive
                server.pool.records server.cluster*
            server.adoption: api server.volume server.store server.store.device server.catalog server.export.reservation server.config server.pool* server.cluster*
            server.net:
            server.net.rdma: os verbs server.export server.net
            server.net.tcp: os verbs server.export server.net
            server.scsi.core: os proto proto.scsi server.common server.volume server.catalog server.export* server.net
            server.scsi.command: os proto proto.scsi server.volume server.catalog server.export* server.scsi.core
            server.scsi.srp: os verbs proto* server.catalog server.export server.net server.net.rdma server.scsi.core
            server.scsi.iscsi.session: os verbs proto* server.volume server.catalog server.export server.scsi.core
            server.scsi.iscsi.tcp: os proto* server.export server.net server.net.tcp server.scsi.core
                server.scsi.iscsi.session
            server.scsi.iscsi.iser: os verbs proto* server.export server.net server.net.rdma server.scsi.core
                server.scsi.iscsi.session
            server.nvme.controller: os proto* server.common server.volume server.catalog server.export* server.net
            server.nvme.command: os proto* server.common server.volume server.catalog server.export*
              server.nvme.controller
            server.nvme.tcp: os proto* server.volume server.export server.net server.net.tcp server.nvme.controller
            server.nvme.rdma: os verbs proto* server.export server.net server.net.rdma server.nvme.controller
            server.admin: verbs proto* api server.common server.volume server.catalog server.backup* server.schedule server.export server.config server.store.device server.pool.drive server.cluster server.cluster.node server.cluster.resync
            server: verbs api server*
            cli.cluster: api server*
            cli.common: proto.iscsi proto.nvme.auth client server.catalog server.config
            cli.attach: os proto proto.scsi client server.config cli.common
            cli.bench: client api server.common server.volume server.catalog server.config server.admin cli.common
            cli.doctor: os verbs* client api server* cli.bench
            cli: os verbs* proto* client* api server* csi* cli*
            """;

    /**
     * The client's public package is its top layer, and also holds the exceptions and values that every layer reports.
     */
    private static final Set<Class<?>> CLIENT_VALUES = Set.of(
            DeadlineException.class,
            io.blocklane.client.Extent.class,
            RailStatus.class,
            Reservations.class,
            ScsiException.class,
            UnknownOutcomeException.class);

    private static String nameOf(JavaClass type) {
        return type.getBaseComponentType()
                .getPackageName()
                .replace("io.blocklane.", "")
                .replaceFirst("^internal\\.", "");
    }

    private static boolean matches(String pattern, String name) {
        return pattern.endsWith("*") ? (name + ".").startsWith(pattern.replace("*", ".")) : pattern.equals(name);
    }

    private static Map<String, List<String>> layers() {
        Map<String, List<String>> layers = new LinkedHashMap<>();
        for (String row : LAYERS.strip().split("\\n(?=\\S)", -1)) {
            List<String> words = List.of(row.split("[:\\s]+", 0));
            layers.put(words.get(0), words.subList(1, words.size()));
        }
        return layers;
    }

    @Test
    void everyPackageHasItsPlace() {
        assertThat(PRODUCT.stream().map(ArchitectureTest::nameOf).distinct())
                .containsExactlyInAnyOrderElementsOf(layers().keySet());
    }

    @Test
    void aPackageUsesOnlyWhatItListsAndWhatLiesBelowIt() {
        Map<String, List<String>> layers = layers();
        List<String> order = List.copyOf(layers.keySet());
        assertThat(PRODUCT.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> use.getTargetClass()
                                .getBaseComponentType()
                                .getName()
                                .startsWith("io.blocklane."))
                        .filter(use -> CLIENT_VALUES.stream()
                                .noneMatch(value -> nameOf(use.getOriginClass()).startsWith("client.")
                                        && use.getTargetClass()
                                                .getBaseComponentType()
                                                .getName()
                                                .startsWith(value.getName())))
                        .filter(use -> {
                            String from = nameOf(use.getOriginClass());
                            String to = nameOf(use.getTargetClass());
                            return !from.equals(to)
                                    && (order.indexOf(to) > order.indexOf(from)
                                            || layers.getOrDefault(from, List.of()).stream()
                                                    .noneMatch(allowed -> matches(allowed, to)));
                        })
                        .map(use -> nameOf(use.getOriginClass()) + " uses " + nameOf(use.getTargetClass()) + " in "
                                + use.getOriginClass().getSimpleName())
                        .distinct())
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "org.rocksdb | server.store.metadata",
                "io.netty | server.net.tcp server.admin server.common",
                "software.amazon | server.backup.repository",
                "io.vertx | server server.admin csi*",
                "org.apache.ratis | server.cluster*",
                "org.apache.ratis.server.RaftServer | server.cluster.raft",
                "org.apache.ratis.thirdparty.io.grpc | server.cluster.node server.cluster.raft server.cluster.rpc server.cluster",
                "jnr | os verbs.rdmacore server.store.metadata",
            })
    void aLibraryStaysWhereItBelongs(String library, String homes) {
        assertThat(PRODUCT.stream()
                        .filter(type -> type.getDirectDependenciesFromSelf().stream()
                                .anyMatch(use -> use.getTargetClass().getName().startsWith(library)))
                        .map(JavaClass::getName)
                        .distinct())
                .isNotEmpty()
                .allSatisfy(name -> assertThat(homes.split(" ", -1))
                        .as(name)
                        .anyMatch(home -> matches(home, nameOf(PRODUCT.get(name)))));
    }

    @Test
    void theClusterTakesItsTimeFromItsClock() {
        noClasses()
                .that()
                .resideInAPackage("..server.cluster..")
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(Thread.class, "sleep", long.class)
                .check(PRODUCT);
    }

    @Test
    void onlyConstantsAndFinalFieldsAreSharedBetweenPackages() {
        fields().that().arePublic().should().beFinal().check(PRODUCT);
    }
}
