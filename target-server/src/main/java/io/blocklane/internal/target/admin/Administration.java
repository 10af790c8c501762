package io.blocklane.internal.target.admin;

import io.blocklane.internal.target.backup.Backups;
import io.blocklane.internal.target.catalog.Catalog;
import io.blocklane.internal.target.catalog.CatalogException;
import io.blocklane.internal.target.catalog.VolumeEntry;
import io.blocklane.internal.target.scsi.Lane;
import io.blocklane.internal.target.scsi.ScsiCore;
import io.blocklane.internal.target.volume.Volumes;
import java.util.List;
import java.util.function.Consumer;

/** What the API does, without the HTTP. Changes block until they are durable. */
public record Administration(VolumeAdmin volumes, AccessAdmin access, Backups backups, Scrubber scrubber) {
    public static Administration of(
            Catalog catalog, Volumes store, ScsiCore core, List<Portal> portals, List<Lane> lanes) {
        Consumer<VolumeEntry> requireDetached =
                volume -> core.userOf(volume.id()).ifPresent(user -> {
                    throw CatalogException.conflict("volume '" + volume.name() + "' is attached by " + user.describe()
                            + ": detach it, or delete its export, first");
                });
        return new Administration(
                new VolumeAdmin(catalog, store, requireDetached),
                new AccessAdmin(catalog, portals, lanes),
                new Backups(catalog, store, requireDetached),
                new Scrubber(catalog::state, store));
    }
}
