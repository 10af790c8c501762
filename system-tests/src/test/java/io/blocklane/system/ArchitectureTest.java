package io.blocklane.system;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A request moves one way: transport, SCSI, volume, store. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("-tests.jar"))
            .importPackages("io.blocklane");

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "proto | ",
                "os | ",
                "verbs | os",
                "server.volume | os",
                "server.store | os server.volume",
                "server.catalog | server.volume proto.srp proto.iscsi",
                "server.cluster | os server.volume server.store server.catalog server.config",
                "server.backup   | proto server.volume server.catalog",
                "server.iscsi | os verbs proto proto.scsi proto.iscsi server.scsi server.catalog server.volume",
                "server.tcp | os verbs proto proto.iscsi server.iscsi server.scsi",
                "server.iser | verbs os proto proto.iscsi proto.iser server.rdma server.iscsi server.scsi",
                "server.scsi | os proto proto.scsi server.volume server.catalog",
                "server.rdma | os verbs server.scsi",
                "server.srp | os verbs proto proto.scsi proto.srp server.rdma server.scsi server.catalog",
            })
    void aLayerUsesOnlyThoseBelowIt(String layer, String below) {
        String[] allowed = Stream.concat(
                        Stream.of(
                                "io.blocklane.internal." + layer + "..",
                                "java..",
                                "javax..",
                                "org..",
                                "com..",
                                "jnr..",
                                "io.netty..",
                                "io.vertx..",
                                ""),
                        Stream.ofNullable(below)
                                .flatMap(names -> Stream.of(names.split(" ", -1)))
                                .map(name -> "io.blocklane.internal." + name))
                .toArray(String[]::new);

        classes()
                .that()
                .resideInAPackage("io.blocklane.internal." + layer + "..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(allowed)
                .check(PRODUCT);
    }

    @Test
    void theServerHasNoCycles() {
        slices().matching("io.blocklane.internal.server.(*)..")
                .should()
                .beFreeOfCycles()
                .check(PRODUCT);
    }

    @Test
    void onlyTheStoreKnowsRocksDb() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..server.store")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.rocksdb..")
                .check(PRODUCT);
    }
}
