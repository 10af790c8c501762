package io.blocklane.internal.target.catalog;

import java.util.ArrayList;
import java.util.List;

/** Who may use what. Every transport asks here, at login and again whenever the catalog changes. */
public sealed interface Access {
    record Granted(List<Mapping> luns) implements Access {}

    record Refused(String reason) implements Access {}

    record Mapping(int lun, VolumeEntry volume, boolean readOnly) {}

    static Access decide(CatalogState catalog, Initiator initiator, String target) {
        List<Mapping> luns = new ArrayList<>();
        for (Export export : catalog.exportsOf(target)) {
            for (Export.Grant grant : export.grants()) {
                luns.add(new Mapping(export.lun(), catalog.volume(export.volume()), grant.readOnly()));
            }
        }
        return luns.isEmpty() ? new Refused("nothing on " + target + " is exported to it") : new Granted(luns);
    }
}
