# Alert rules for Prometheus: name this file under `rule_files`. They expect the job to be called blocklane.
groups:
  - name: blocklane
    rules:
      - alert: BlocklaneDown
        expr: up{job="blocklane"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Hosts that have no other node hold their I/O for ten minutes."
      - alert: BlocklaneTakesNoWrites
        expr: blocklane_health_problem{problem=~"failed|stalled|full"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} is {{ $labels.problem }}. Run `blocklane status`."
      - alert: BlocklaneGroupFull
        expr: blocklane_health_problem{problem="group_full"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Some volumes of {{ $labels.instance }}'s cluster take no writes, for lack of space. Run `blocklane cluster status`."
      - alert: BlocklaneNoQuorum
        expr: blocklane_health_problem{problem="no_quorum"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} knows a group without a leader. Run `blocklane cluster status`."
      - alert: BlocklaneReplicaMissing
        expr: blocklane_cluster_group_missing_replicas > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} lacks a replica. Run `blocklane cluster status`."
      - alert: BlocklaneReplicasDiffer
        expr: blocklane_health_problem{problem="replicas_differ"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} sees replicas with different content. Run `blocklane cluster status`."
      - alert: BlocklaneNoLeader
        expr: blocklane_health_problem{problem="no_leader"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} sees a group that elects no leader. Run `blocklane cluster status`."
      - alert: BlocklaneDriveDown
        expr: blocklane_drive_state{state!="online"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Drive {{ $labels.drive }} of {{ $labels.instance }} is {{ $labels.state }}. Run `blocklane drive list`."
      - alert: BlocklaneDriveErrors
        expr: increase(blocklane_drive_errors_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Drive {{ $labels.drive }} of {{ $labels.instance }} has stalled, failed or returned damaged data."
      - alert: BlocklaneDriveSlow
        expr: histogram_quantile(0.99, rate(blocklane_drive_flush_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Drive {{ $labels.drive }} of {{ $labels.instance }} takes over a second to sync."
      - alert: BlocklaneDriveNearlyFull
        expr: blocklane_health_problem{problem="drive_full"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A drive of {{ $labels.instance }} is past the warning threshold. Run `blocklane drive list`."
      - alert: BlocklaneVolumeOffline
        expr: blocklane_health_problem{problem="volume_offline"} == 1
        labels: {severity: critical}
        annotations:
          summary: "A volume of {{ $labels.instance }} has no current copy that is online. Run `blocklane status`."
      - alert: BlocklaneMirrorDegraded
        expr: blocklane_volume_degraded == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Volume {{ $labels.volume }} of {{ $labels.instance }} lacks a copy. Run `blocklane drive list`."
      - alert: BlocklaneDamagedData
        expr: blocklane_health_problem{problem="damaged"} == 1
        labels: {severity: critical}
        annotations:
          summary: "A block on {{ $labels.instance }} has failed its checksum. Run `blocklane scrub start`."
      - alert: BlocklaneHostsCannotConnect
        expr: blocklane_health_problem{problem=~"portal_down|connection_limit"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} turns hosts away: {{ $labels.problem }}. Run `blocklane status`."
      - alert: BlocklaneSharedInitiatorName
        expr: blocklane_health_problem{problem="shared_initiator_name"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Two machines log in to {{ $labels.instance }} under one name, and so share its disks. Run `blocklane status`."
      - alert: BlocklaneIoErrors
        expr: sum by (instance, volume, cause) (increase(blocklane_io_errors_total{cause!="denied"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Commands to volume {{ $labels.volume }} fail: {{ $labels.cause }}."
      - alert: BlocklaneUnfinishedChange
        expr: blocklane_health_problem{problem="unfinished_change"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A change to a volume of {{ $labels.instance }} is stuck. Run `blocklane status`."
      - alert: BlocklaneScheduleFailed
        expr: blocklane_health_problem{problem="schedule_failed"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A schedule of {{ $labels.instance }} has failed. Run `blocklane schedule list`."
      - alert: BlocklaneSnapshotOverdue
        expr: blocklane_volume_snapshot_age_seconds > 2 * blocklane_volume_snapshot_interval_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Volume {{ $labels.volume }} has missed a scheduled snapshot. Run `blocklane schedule list`."
      - alert: BlocklaneBackupOverdue
        expr: blocklane_volume_backup_age_seconds > 2 * blocklane_volume_backup_interval_seconds
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The backups of volume {{ $labels.volume }} have fallen behind. Run `blocklane schedule list` and `blocklane backup jobs`."
      - alert: BlocklaneNeverBackedUp
        expr: blocklane_volume_backup_interval_seconds unless blocklane_volume_backup_age_seconds
        for: 2d
        labels: {severity: warning}
        annotations:
          summary: "Volume {{ $labels.volume }} has a schedule, and no backup yet. Run `blocklane backup jobs`."
      - alert: BlocklaneScrubOverdue
        expr: blocklane_scrub_age_seconds > 1.5 * (blocklane_scrub_interval_seconds > 0)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "No scrub has finished on {{ $labels.instance }} for too long. Run `blocklane scrub status`."
      - alert: BlocklaneNearlyFull
        expr: blocklane_health_problem{problem="nearly_full"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is past its warning threshold. Run `blocklane space`."
      - alert: BlocklaneFullWithinADay
        expr: predict_linear(blocklane_space_available_bytes[6h], 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "At this rate, {{ $labels.instance }} is full within a day."
      - alert: BlocklaneSlowFlushes
        expr: histogram_quantile(0.99, rate(blocklane_flush_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} takes over a second to sync."
      - alert: BlocklaneWritesStall
        expr: rate(blocklane_write_stall_seconds_total[5m]) + rate(blocklane_rocksdb_stall_seconds_total[5m]) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} does not keep up with the writes."
      - alert: BlocklaneGcPauses
        expr: sum by (instance) (rate(jvm_gc_collection_seconds_sum{job="blocklane"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} pauses for garbage collection over 5% of the time. Raise its heap."
      - alert: BlocklaneRefusedLogins
        expr: increase(blocklane_refused_logins_total[10m]) > 10
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing logins. `blocklane status` says whose, and why."
