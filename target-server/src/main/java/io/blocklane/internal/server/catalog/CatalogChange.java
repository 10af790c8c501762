package io.blocklane.internal.server.catalog;

/**
 * A change as a plain value. Applying it reads no clock and draws no random number, so it can be computed again
 * if another node has changed the catalog first.
 */
public sealed interface CatalogChange
        permits CatalogChange.Initialize,
                CatalogChange.Finish,
                CatalogBackup,
                Reconciliation,
                MoveRequest,
                MoveChanges.NextRound,
                MoveChanges.Release,
                MoveChanges.Switch,
                MoveChanges.Complete,
                MoveChanges.Cancel,
                SnapshotCut.Abandon,
                VolumeChanges.Create,
                VolumeChanges.Snapshot,
                VolumeChanges.RollBack,
                VolumeChanges.Resize,
                VolumeChanges.Limit,
                VolumeChanges.Delete,
                VolumeChanges.DeleteKeepingSnapshots,
                VolumeChanges.PruneBackupSnapshots,
                VolumeChanges.LimitSpace,
                VolumeSettings.Rename,
                VolumeSettings.Label,
                VolumeSettings.SetCacheMode,
                ScheduleChanges.Create,
                ScheduleChanges.Update,
                ScheduleChanges.Delete,
                ScheduleChanges.Run,
                ScheduleChanges.FailRun,
                ScheduleChanges.ReportBackups,
                ScheduleChanges.Prune,
                BackupMark.Put,
                ScrubRecord.Put,
                ScratchChanges.Restage,
                ScratchChanges.Stage,
                ScratchChanges.TakeSnapshot,
                ScratchChanges.Resize,
                ScratchChanges.Drop,
                ScratchChanges.Adopt,
                AccessChanges.AddGrant,
                AccessChanges.RemoveGrant,
                AccessChanges.PutHost,
                AccessChanges.UpdateHost,
                AccessChanges.DeleteHost,
                AccessChanges.DeleteExport,
                Token.Add,
                Token.Delete,
                ClusterChanges.Add,
                ClusterChanges.Announce,
                ClusterChanges.Drain,
                ClusterChanges.Maintenance,
                ClusterChanges.Rebuild,
                ClusterChanges.Rebalance,
                ClusterChanges.RaiseLevel,
                ClusterChanges.Remove,
                ClusterChanges.RecordHolders {
    /** @throws CatalogException if the change is refused */
    CatalogState applyTo(CatalogState state);

    record Initialize(String id) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.header().id().isEmpty() ? state.with(state.header().withId(id)) : state;
        }
    }

    /** Removes an intent from the catalog, once the store has carried it out. */
    record Finish(long serial) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.with(state.header().withoutIntents(intent -> intent.serial() == serial));
        }
    }
}
