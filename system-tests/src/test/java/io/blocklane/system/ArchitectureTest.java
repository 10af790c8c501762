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
                "target.volume | os",
                "target.store | os target.volume",
                "target.catalog | target.volume proto.srp proto.iscsi",
                "target.cluster | os target.volume target.store target.catalog target.config",
                "target.backup   | proto target.volume target.catalog",
                "target.iscsi | os verbs proto proto.scsi proto.iscsi target.scsi target.catalog target.volume",
                "target.tcp | os verbs proto proto.iscsi target.iscsi target.scsi",
                "target.iser | verbs os proto proto.iscsi proto.iser target.rdma target.iscsi target.scsi",
                "target.scsi | os proto proto.scsi target.volume target.catalog",
                "target.rdma | os verbs target.scsi",
                "target.srp | os verbs proto proto.scsi proto.srp target.rdma target.scsi target.catalog",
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
        slices().matching("io.blocklane.internal.target.(*)..")
                .should()
                .beFreeOfCycles()
                .check(PRODUCT);
    }

    @Test
    void onlyTheStoreKnowsRocksDb() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..target.store")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.rocksdb..")
                .check(PRODUCT);
    }
}
