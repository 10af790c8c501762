openapi: 3.1.0
info:
  title: Blocklane
  version: "1"
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: >
    Sizes are in bytes, times in ISO 8601. An answer always has every field that is listed for it, and a later version
    may add more. A request with an unknown field or query parameter is refused. A change is on disk when it is
    answered, and repeating it gives the same state; for a rollback, or a forced restore or import, that means losing
    what a host wrote between the two. A read-only token may use every GET but those marked x-admin-only.
security: [{token: []}]
paths:
  /:
    get:
      operationId: getPage
      summary: The web page, which asks for a token
      security: []
      responses: {200: {description: The page, content: {text/html: {}}}}
  /health:
    get:
      operationId: getHealth
      summary: Whether the store takes writes
      security: []
      responses: {200: {$ref: "#/components/responses/Health"}, 503: {$ref: "#/components/responses/Health"}}
  /health/live:
    get:
      operationId: getLiveness
      summary: Fails only once the store needs a restart
      security: []
      responses: {200: {$ref: "#/components/responses/Health"}, 503: {$ref: "#/components/responses/Health"}}
  /metrics:
    get:
      operationId: getMetrics
      summary: The metrics, for Prometheus
      responses: {200: {description: Its text format, content: {text/plain: {}}}, default: {$ref: "#/components/responses/Failure"}}
  /v1/openapi.json:
    get:
      operationId: getOpenApi
      summary: This document
      responses: {200: {description: The document, content: {application/json: {schema: {type: object}}}}, default: {$ref: "#/components/responses/Failure"}}
  /v1/status:
    get:
      operationId: getStatus
      summary: Health, connections and refused logins, with rates over the second that the request takes
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes:
    get:
      operationId: listVolumes
      summary: The volumes
      parameters: [{$ref: "#/components/parameters/prefix"}, {$ref: "#/components/parameters/label"}, {$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Volume"}}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createVolume
      summary: Create a volume or a clone; succeeds if it exists with the same settings
      parameters:
        - {$ref: "#/components/parameters/exclusive"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewVolume"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getVolume
      summary: One volume
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteVolume
      summary: Delete it; with force, its exports and snapshots too
      parameters:
        - {name: keep_snapshots, in: query, description: Keep its snapshots. The name stays taken until they are deleted, schema: {type: boolean}}
        - {$ref: "#/components/parameters/force"}
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/health:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getVolumeHealth
      summary: The problems that bear on it
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/fence:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: fenceVolume
      summary: Wait until no host can write to it with a right that it has lost
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/size:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: resizeVolume
      summary: Grow it or, with force, shrink it
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSize"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/limits:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: limitVolume
      summary: Cap its speed
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Limits"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/name:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: renameVolume
      summary: Rename it and its snapshots; its WWID and its target stay
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewName"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/settings:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: setVolume
      summary: Change its labels or, while no host is attached, its cache mode
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSettings"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/copies:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: placeVolume
      summary: Start to move it, with its snapshots and clones, or to change how many copies it has
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewCopies"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/move:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: moveVolume
      summary: In a cluster, start to move it to another group, or to change its number of replicas
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewMove"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: cancelMove
      summary: Leave it in its group, and delete what has been copied to another
      responses:
        200: {description: Done, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/snapshots:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: listSnapshotsOfVolume
      summary: Its snapshots, oldest first
      parameters: [{$ref: "#/components/parameters/prefix"}, {$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/backup:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getBackup
      summary: A backup stream of a volume or a snapshot
      x-admin-only: true
      parameters:
        - {name: since, in: query, description: Only what changed since that snapshot, schema: {type: string}}
      responses:
        200: {description: The content, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: restoreBackup
      summary: Restore a backup stream, whole or not at all
      parameters:
        - {$ref: "#/components/parameters/force"}
        - {$ref: "#/components/parameters/replicas"}
        - {$ref: "#/components/parameters/group_with"}
        - {$ref: "#/components/parameters/drive"}
        - {$ref: "#/components/parameters/copies"}
        - {name: dry_run, in: query, description: Only check the first record; the answer is empty, schema: {type: boolean}}
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Volume"}, {type: object, maxProperties: 0}]}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/volumes/{name}/image:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getImage
      summary: The raw image of a volume or a snapshot
      x-admin-only: true
      responses:
        200: {description: The content, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: importImage
      summary: Make or fill a volume from a raw image; a larger volume keeps its size
      parameters:
        - {$ref: "#/components/parameters/force"}
        - {$ref: "#/components/parameters/replicas"}
        - {$ref: "#/components/parameters/group_with"}
        - {$ref: "#/components/parameters/drive"}
        - {$ref: "#/components/parameters/copies"}
        - {name: block_size, in: query, description: 512 or 4096, schema: {type: integer}}
        - {name: write_back, in: query, description: As for a new volume, schema: {type: boolean}}
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/snapshots:
    get:
      operationId: listSnapshots
      summary: The snapshots, oldest first
      parameters: [{$ref: "#/components/parameters/prefix"}, {$ref: "#/components/parameters/label"}, {$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createSnapshots
      summary: Take snapshots, all of one moment; 409 if a name exists
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSnapshots"}}}}
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/snapshots/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getSnapshot
      summary: One snapshot
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteSnapshot
      summary: Delete it; with force, its export too
      parameters:
        - {$ref: "#/components/parameters/force"}
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/snapshots/{name}/rollback:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: rollBack
      summary: Give its volume its content; 409 while a host is attached
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Rollback"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Volume"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/schedules:
    get:
      operationId: listSchedules
      summary: The schedules
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Schedule"}}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createSchedule
      summary: Create a schedule; succeeds if it exists with the same settings
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSchedule"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/schedules/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getSchedule
      summary: One schedule
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: updateSchedule
      summary: Replace the fields that are given
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSchedule"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteSchedule
      summary: Delete it; its snapshots and backups stay
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/schedules/{name}/runs:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: runSchedule
      summary: Take its snapshots now; each request takes new ones
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/backups:
    post:
      operationId: startBackup
      summary: Start a backup to a repository; for a volume, each request takes a new snapshot
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewBackup"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/BackupJob"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/restores:
    post:
      operationId: startRestore
      summary: Start a restore from a repository, which takes effect whole or not at all
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewRestore"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/BackupJob"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/backup-jobs:
    get:
      operationId: listBackupJobs
      summary: This server's running backups and restores, and the last ones since it started
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/BackupJob"}}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/backup-jobs/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getBackupJob
      summary: One job, by its id
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/BackupJob"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: cancelBackupJob
      summary: End it soon, if it is still running
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/space:
    get:
      operationId: getSpace
      summary: What all volumes take
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Space"}}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: limitSpace
      summary: Set the limit and the warning
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSpaceLimit"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Space"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drives:
    get:
      operationId: listDrives
      summary: The drives of the server or node that answers
      responses:
        200: {$ref: "#/components/responses/Drives"}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: addDrive
      summary: Add a drive; succeeds if it is online with the same name and path
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewDrive"}}}}
      responses:
        200: {$ref: "#/components/responses/Drives"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drives/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    delete:
      operationId: removeDrive
      summary: Remove a drive that has no volumes, and delete the server's files on it
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drives/{name}/drain:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: drainDrive
      summary: Start to move every volume off it, or change the rate of that
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/DriveDrain"}}}}
      responses:
        200: {$ref: "#/components/responses/Drives"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drives/{name}/enable:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: enableDrive
      summary: End its drain or replacement, and open it again now if it is down
      responses:
        200: {$ref: "#/components/responses/Drives"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drives/{name}/replacement:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: replaceDrive
      summary: Add a drive and start to give it this one's volumes. This one is removed once it is empty
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DriveReplacement"}}}}
      responses:
        200: {$ref: "#/components/responses/Drives"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/scrub:
    get:
      operationId: getScrub
      summary: The running scrub, or the last
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Scrub"}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: startScrub
      summary: Start a scrub, or change the rate of the running one
      parameters: [{$ref: "#/components/parameters/cluster"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewScrub"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Scrub"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: stopScrub
      summary: End the running scrub
      parameters: [{$ref: "#/components/parameters/cluster"}]
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/hosts:
    get:
      operationId: listHosts
      summary: The hosts
      parameters: [{$ref: "#/components/parameters/prefix"}, {$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Host"}}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createHost
      summary: Define a host; succeeds if it exists with the same settings
      parameters:
        - {$ref: "#/components/parameters/exclusive"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewHost"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/hosts/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getHost
      summary: One host
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: updateHost
      summary: Replace the parts that are given
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewHost"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteHost
      summary: Delete it, and the exports to it
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports:
    get:
      operationId: listExports
      summary: The exports
      parameters: [{$ref: "#/components/parameters/prefix"}, {$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/limit"}]
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Export"}}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createExport
      summary: Export a volume or a snapshot to a host, or change its rights
      parameters:
        - {name: exclusive, in: query, description: Fail with 409 if it is exported to any other host, schema: {type: boolean}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewExport"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getExport
      summary: The export of a volume
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteExport
      summary: Withdraw it from all hosts
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports/{name}/commands:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getCommands
      summary: What a host pastes to use it
      parameters:
        - {name: host, in: query, description: By default any host or else the first, schema: {type: string}}
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Recipe"}}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports/{name}/attachment:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getAttachment
      summary: What a program needs to attach it
      parameters:
        - {name: host, in: query, description: By default any host or else the first, schema: {type: string}}
        - {name: lane, in: query, schema: {type: string}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Attachment"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports/{name}/any-host:
    parameters: [{$ref: "#/components/parameters/name"}]
    delete:
      operationId: revokeAnyHost
      summary: Withdraw the grant to any host
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/exports/{name}/hosts/{host}:
    parameters: [{$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/host"}]
    delete:
      operationId: revokeHost
      summary: Withdraw it from one host
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/catalog:
    get:
      operationId: getCatalog
      summary: The identities, hosts and exports, with the hosts' secrets
      x-admin-only: true
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: restoreCatalog
      summary: Give them back to the volumes of the same names
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/CatalogRestored"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster:
    get:
      operationId: getCluster
      summary: The nodes and groups, as this node sees them; none on a single server
      parameters:
        - {name: fresh, in: query, description: "Ask every node first, instead of using its last report", schema: {type: boolean}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/adoption:
    put:
      operationId: adopt
      summary: Have a single server start again as the first node of a cluster. The certificates come from `blocklane cluster init --adopt`
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Adoption"}}}}
      responses:
        200: {description: The state before the restart, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/nodes:
    post:
      operationId: addNode
      summary: Let a node join, perhaps in another's place. Its certificate comes from `blocklane cluster add`
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewNode"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/nodes/{name}/drain:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: drainNode
      summary: Move its replicas and leads away, or put it back into service
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NodeDrain"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/nodes/{name}/maintenance:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: setMaintenance
      summary: Keep its replicas from being rebuilt elsewhere, or allow that again; it needs feature level 2
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NodeMaintenance"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/rebalances:
    post:
      operationId: rebalance
      summary: Start to spread the replicas over the racks, and evenly over the nodes
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/removals:
    post:
      operationId: removeNodes
      summary: Take nodes out for good; 404 once they are
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NodeRemoval"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cluster/verifications:
    post:
      operationId: verifyReplicas
      summary: Have the replicas of every group compare their content, and wait for the result; it needs feature level 2
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Verification"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/caller:
    get:
      operationId: getCaller
      summary: The token that the request carries
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/tokens:
    get:
      operationId: listTokens
      summary: The tokens, without their secrets
      responses:
        200: {description: The list, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Token"}}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: createToken
      summary: Make a token, which is shown this once; 409 if the name exists
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
      responses:
        200: {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/IssuedToken"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/tokens/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    delete:
      operationId: deleteToken
      summary: Revoke it
      responses:
        200: {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    cluster: {name: cluster, in: query, description: "For all nodes of the cluster, and not only the one that answers", schema: {type: boolean}}
    exclusive: {name: exclusive, in: query, description: A name that is taken is always a conflict, schema: {type: boolean}}
    name: {name: name, in: path, required: true, description: A snapshot is VOLUME@SNAPSHOT, schema: {type: string}}
    prefix: {name: prefix, in: query, description: Only the names that start with it, schema: {type: string}}
    label: {name: label, in: query, description: Only the volumes that have each KEY=VALUE, schema: {type: array, items: {type: string}}}
    after: {name: after, in: query, description: "The last name of the page before, which need not exist any more", schema: {type: string}}
    limit: {name: limit, in: query, description: "At most that many. With this or after, the order is that of the names", schema: {type: integer, minimum: 1}}
    host: {name: host, in: path, required: true, schema: {type: string}}
    force: {name: force, in: query, description: Even if that loses data or cuts a host off, schema: {type: boolean}}
    replicas: {name: replicas, in: query, description: As for a new volume, schema: {type: integer}}
    group_with: {name: group_with, in: query, description: As for a new volume, schema: {type: string}}
    drive: {name: drive, in: query, description: As for a new volume; once for each drive, schema: {type: array, items: {type: string}}}
    copies: {name: copies, in: query, description: As for a new volume, schema: {type: integer}}
  responses:
    Drives: {description: All drives, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Drive"}}}}}
    Done: {description: Done, content: {application/json: {schema: {type: object}}}}
    Health: {description: The state and its reasons, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
    Failure:
      description: >
        400, 413, 414 and 431 for a bad request, 401 for a missing or wrong token, 403 for a read-only one, 404 for what
        does not exist, 409 for a conflict with what does, and 503 if the store could not do it
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      type: object
      properties:
        error: {type: string}
        needs_force: {type: boolean, description: The same request would go through with force}
    NewVolume:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        size: {type: integer, format: int64, description: Needed unless it is a clone. It is rounded up to whole blocks}
        block_size: {type: integer, format: int64, description: 512 or 4096}
        write_back: {type: boolean, description: Acknowledge writes before they are on disk}
        from: {type: string, description: The snapshot or the volume to clone}
        labels: {$ref: "#/components/schemas/Labels"}
        replicas: {type: integer, format: int64, description: "In a cluster 1, 3 or 5; by default 3"}
        group_with: {type: string, description: A volume whose group it has to share}
        drives: {type: array, items: {type: string}, description: Drives that it has to be on; by default those with most room}
        copies: {type: integer, description: "On how many drives of a single server it is kept: 1 or 2"}
    NewSize:
      type: object
      additionalProperties: false
      required: [size]
      properties:
        size: {type: integer, format: int64}
        force: {type: boolean}
    Limits:
      description: 0 is no cap. In a request, one that is left out stays as it is.
      type: object
      additionalProperties: false
      properties:
        iops: {type: integer, format: int64}
        bandwidth: {type: integer, format: int64, description: Bytes a second}
    Volume:
      type: object
      properties:
        name: {type: string}
        size: {type: integer, format: int64}
        live: {type: integer, format: int64, description: The data that it shows}
        held_by_snapshots: {type: integer, format: int64}
        reclaiming: {type: integer, format: int64}
        block_size: {type: integer, format: int64}
        write_back: {type: boolean}
        wwid: {type: string}
        origin: {type: [string, "null"], description: The snapshot or the volume that it was cloned from}
        labels: {$ref: "#/components/schemas/Labels"}
        last_backup: {type: [string, "null"], description: When the newest snapshot that is in a repository was taken}
        snapshots: {type: integer, format: int64}
        ready: {type: boolean}
        deleted: {type: boolean, description: Only its snapshots remain}
        exported: {type: boolean}
        limits: {$ref: "#/components/schemas/Limits"}
        replicas: {type: integer, format: int64}
        group: {type: integer, format: int64, description: 0 on a single server}
        copies: {anyOf: [{$ref: "#/components/schemas/Copies"}, {type: "null"}], description: Null in a cluster}
        move: {anyOf: [{$ref: "#/components/schemas/Move"}, {type: "null"}], description: Null unless it is being copied to another group or to other nodes}
    Move:
      type: object
      properties:
        group: {type: integer, description: The group that it will be in}
        replicas: {type: integer}
        progress: {anyOf: [{$ref: "#/components/schemas/Copy"}, {type: "null"}]}
        problem: {type: [string, "null"]}
    NewMove:
      description: Set one of group_with, leave_group and replicas. Its snapshots, their clones and the other LUNs of its target go with it.
      type: object
      additionalProperties: false
      properties:
        group_with: {type: string, description: A volume whose group it has to share}
        leave_group: {type: integer, description: A group that it has to leave}
        replicas: {type: integer, description: "1, 3 or 5"}
        whole_group: {type: boolean, description: Give all volumes of its group that number of replicas}
        force: {type: boolean, description: Go on although volumes lose replicas that the request does not ask to take from them}
        rate: {type: integer, format: int64, description: "Bytes a second for a copy to another group, at least 1 MiB; by default cluster.fill-rate"}
    Copies:
      type: object
      properties:
        state: {type: string, enum: [ok, moving, degraded, offline]}
        drives: {type: array, items: {type: string}, description: Where the volume should be}
        current: {type: array, items: {type: string}, description: The drives that have all of its acknowledged writes}
        progress: {anyOf: [{$ref: "#/components/schemas/Copy"}, {type: "null"}]}
        problem: {type: [string, "null"]}
    NewCopies:
      type: object
      additionalProperties: false
      properties:
        drives: {type: array, items: {type: string}, description: Drives that it has to be on. Any other copy stays where it is}
        copies: {type: integer, description: 1 or 2; by default as many as it has}
        force: {type: boolean, description: Take a copy away although its clones or its origin lose theirs too}
        rate: {type: integer, format: int64, description: "Bytes a second, at least 1 MiB; by default 200 MiB"}
    NewDrive:
      type: object
      additionalProperties: false
      required: [name, path]
      properties:
        name: {type: string}
        path: {type: string, description: The absolute path of a directory on the server}
    DriveDrain:
      type: object
      additionalProperties: false
      properties:
        rate: {type: integer, format: int64, description: Bytes a second}
    DriveReplacement:
      type: object
      additionalProperties: false
      required: [name, path]
      properties:
        name: {type: string, description: "Of the new drive, which may have the old one's"}
        path: {type: string}
        rate: {type: integer, format: int64, description: Bytes a second}
    Drive:
      type: object
      properties:
        name: {type: string}
        path: {type: string}
        device: {type: [string, "null"], description: "The disk that it lies on, if it is online"}
        state: {type: string, enum: [online, stalled, missing, foreign, old_copy, failed]}
        draining: {type: boolean}
        problem: {type: [string, "null"], description: Why it is not online}
        warnings: {type: array, items: {type: string}}
        used: {type: integer, format: int64}
        available: {type: integer, format: int64}
        errors: {type: integer, format: int64, description: "Damaged blocks, stalls and failures since the server started"}
        requests: {anyOf: [{$ref: "#/components/schemas/Latency"}, {type: "null"}], description: Only on a single server with several drives}
        syncs: {anyOf: [{$ref: "#/components/schemas/Latency"}, {type: "null"}]}
        volumes: {type: array, items: {type: string}}
        groups: {type: array, items: {type: integer}, description: "On a cluster's node, those whose replica it holds"}
    Latency:
      description: Since the drive came online
      type: object
      properties:
        mean_micros: {type: integer, format: int64}
        p99_micros: {type: integer, format: int64}
    NewSnapshots:
      type: object
      additionalProperties: false
      required: [names]
      properties:
        names: {type: array, items: {type: string}, description: Each as VOLUME@SNAPSHOT}
    Snapshot:
      type: object
      properties:
        name: {type: string}
        volume: {type: string}
        id: {type: string, description: Stays the same through backup and restore}
        taken: {type: string, format: date-time}
        size: {type: integer, format: int64}
        live: {type: integer, format: int64}
        exclusive: {type: integer, format: int64, description: What deleting it alone would free}
        schedule: {type: [string, "null"], description: The schedule whose retention will delete it}
        wwid: {type: string}
        exported: {type: boolean}
    Labels: {type: object, additionalProperties: {type: string}}
    NewName:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
    NewSettings:
      type: object
      additionalProperties: false
      properties:
        write_back: {type: boolean}
        labels: {$ref: "#/components/schemas/Labels"}
        remove_labels: {type: array, items: {type: string}, description: The keys of the labels to take away}
    Rollback:
      type: object
      additionalProperties: false
      properties:
        save_as: {type: string, description: "A name for a snapshot of the volume as it is now, with which the rollback can be undone"}
    Repository:
      type: object
      additionalProperties: false
      required: [url]
      properties:
        url: {type: string, description: "s3://BUCKET/PREFIX, or file:///DIRECTORY on the server"}
        key: {type: [string, "null"], description: 64 hex digits for an encrypted repository}
        s3:
          type: [object, "null"]
          description: By default the server's own AWS_* variables
          additionalProperties: false
          required: [access_key_id, secret_access_key]
          properties:
            endpoint: {type: [string, "null"]}
            region: {type: [string, "null"]}
            access_key_id: {type: string}
            secret_access_key: {type: string}
            session_token: {type: [string, "null"]}
    NewBackup:
      type: object
      additionalProperties: false
      required: [volume, repository]
      properties:
        volume: {type: string, description: A volume or a snapshot}
        repository: {$ref: "#/components/schemas/Repository"}
        rate: {type: integer, format: int64, description: Bytes a second}
        full: {type: boolean, description: Send all the data again}
    NewRestore:
      type: object
      additionalProperties: false
      required: [volume, repository]
      properties:
        volume: {type: string}
        repository: {$ref: "#/components/schemas/Repository"}
        from: {type: string, description: "VOLUME or VOLUME@SNAPSHOT in the repository; by default the newest backup of the same name, or of its only volume"}
        force: {type: boolean, description: Even if that loses what the volume holds}
        rate: {type: integer, format: int64, description: Bytes a second}
        replicas: {type: integer, description: As for a new volume}
        group_with: {type: string, description: As for a new volume}
        drives: {type: array, items: {type: string}, description: As for a new volume}
        copies: {type: integer, description: As for a new volume}
    BackupJob:
      type: object
      properties:
        id: {type: string}
        kind: {type: string, enum: [backup, restore]}
        volume: {type: string}
        snapshot: {type: string}
        url: {type: string}
        state: {type: string, enum: [running, finished, failed]}
        size: {type: integer, format: int64}
        position: {type: integer, format: int64, description: The offset in the volume that it has reached}
        moved_bytes: {type: integer, format: int64, description: "The data that it has moved, before compression"}
        sent_bytes: {type: integer, format: int64, description: "The data that it has uploaded, after compression"}
        error: {type: [string, "null"]}
    Keep:
      type: object
      additionalProperties: false
      description: "The last so many, and the newest of each of the last so many periods that have one. An omitted count keeps its value"
      properties:
        last: {type: integer}
        hourly: {type: integer}
        daily: {type: integer}
        weekly: {type: integer}
        monthly: {type: integer}
    NewSchedule:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, description: Needed to create it}
        volumes: {type: array, items: {type: string}}
        labels: {$ref: "#/components/schemas/Labels"}
        every_seconds: {type: integer, format: int64, description: Either this or cron}
        cron: {type: string, description: Five fields as in a crontab}
        time_zone: {type: string, description: By default the server's}
        keep: {$ref: "#/components/schemas/Keep"}
        keep_local: {type: integer, description: "If not 0, only that many snapshots stay on the server"}
        backup_to: {$ref: "#/components/schemas/Repository"}
        no_backup: {type: boolean, description: Takes the repository away}
        paused: {type: boolean}
    Schedule:
      type: object
      properties:
        name: {type: string}
        volumes: {type: array, items: {type: string}}
        labels: {$ref: "#/components/schemas/Labels"}
        covers: {type: array, items: {type: string}, description: The volumes that its names and labels choose now}
        every_seconds: {type: [integer, "null"]}
        cron: {type: [string, "null"]}
        time_zone: {type: string}
        keep: {$ref: "#/components/schemas/Keep"}
        keep_local: {type: integer}
        backup_to: {type: [string, "null"]}
        encrypted: {type: boolean}
        paused: {type: boolean}
        last_run: {type: [string, "null"]}
        next_run: {type: [string, "null"]}
        failures: {type: array, items: {type: string}}
    NewSpaceLimit:
      type: object
      additionalProperties: false
      properties:
        limit: {type: integer, format: int64, description: 0 for what the disk holds}
        warn_percent: {type: integer, format: int64}
    Space:
      type: object
      properties:
        used: {type: integer, format: int64}
        reclaiming: {type: integer, format: int64}
        available: {type: integer, format: int64}
        limit: {type: integer, format: int64}
        warn_percent: {type: integer, format: int64}
        warning: {type: boolean}
        missing_nodes: {type: array, items: {type: string}, description: Those that a sum over the cluster leaves out}
        nodes: {type: integer, description: How many nodes the figures are meant to cover}
    NewScrub:
      type: object
      additionalProperties: false
      properties:
        rate: {type: integer, format: int64, description: Bytes a second}
    Scrub:
      type: object
      properties:
        state: {type: string, enum: [never, running, finished, stopped, failed]}
        checked: {type: integer, format: int64}
        total: {type: integer, format: int64}
        damaged_blocks: {type: integer, format: int64, description: "All that were found, the repaired ones too"}
        damage: {type: array, items: {$ref: "#/components/schemas/Damage"}, description: What is still damaged}
        repaired_blocks: {type: integer, format: int64}
        repaired: {type: array, items: {$ref: "#/components/schemas/Damage"}}
        differing_groups: {type: array, items: {type: integer}, description: Those whose replicas differ in content}
        differing_volumes: {type: array, items: {type: string}, description: Volumes and snapshots whose two copies differ}
        error: {type: [string, "null"]}
    Damage:
      type: object
      properties:
        volume: {type: string}
        offset: {type: integer, format: int64}
        length: {type: integer, format: int64}
    Chap:
      type: object
      additionalProperties: false
      required: [user, secret]
      properties:
        user: {type: string}
        secret: {type: string}
        mutual_user: {type: [string, "null"]}
        mutual_secret: {type: [string, "null"]}
    Dhchap:
      type: object
      additionalProperties: false
      required: [secret]
      properties:
        secret: {type: string, description: "The host's key, as nvme gen-dhchap-key prints it"}
        mutual_secret: {type: [string, "null"], description: The controller's key}
    NewHost:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, description: Needed to create it}
        iqns: {type: array, items: {type: string}}
        srp_port_ids: {type: array, items: {type: string}}
        networks: {type: array, items: {type: string}}
        chap: {anyOf: [{$ref: "#/components/schemas/Chap"}, {type: "null"}]}
        no_chap: {type: boolean, description: Takes CHAP away}
        nqns: {type: array, items: {type: string}}
        dhchap: {anyOf: [{$ref: "#/components/schemas/Dhchap"}, {type: "null"}]}
        no_dhchap: {type: boolean, description: Takes DH-HMAC-CHAP away}
        groups: {type: array, items: {type: string}, description: The groups of hosts that it belongs to}
    Host:
      type: object
      properties:
        name: {type: string}
        iqns: {type: array, items: {type: string}}
        srp_port_ids: {type: array, items: {type: string}}
        networks: {type: array, items: {type: string}}
        chap_user: {type: [string, "null"]}
        mutual_chap_user: {type: [string, "null"]}
        nqns: {type: array, items: {type: string}}
        dhchap: {type: boolean}
        mutual_dhchap: {type: boolean}
        groups: {type: array, items: {type: string}}
        volumes: {type: array, items: {type: string}}
    NewExport:
      type: object
      additionalProperties: false
      required: [volume]
      properties:
        volume: {type: string}
        host: {type: [string, "null"], description: "A host, or @GROUP for a group of hosts. Give either this or any_host"}
        any_host: {type: boolean}
        target: {type: string, description: A short name or an IQN}
        lun: {type: integer, format: int64}
        read_only: {type: boolean}
    Export:
      type: object
      properties:
        volume: {type: string}
        iqn: {type: string}
        lun: {type: integer, format: int64}
        nqn: {type: string, description: The NVMe subsystem}
        nsid: {type: integer, format: int64}
        hosts: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        srp: {$ref: "#/components/schemas/SrpId"}
        uris: {type: object, additionalProperties: {type: string}, description: By transport; in a cluster the leader's}
        paths: {type: array, items: {type: string}, description: Every SCSI URI of every node}
        nvme_paths: {type: array, items: {type: string}, description: Every NVMe URI of every node}
        lanes: {type: array, items: {$ref: "#/components/schemas/Lane"}}
        warnings: {type: array, items: {type: string}}
    Grant:
      type: object
      properties:
        host: {type: [string, "null"], description: Null for any host}
        read_only: {type: boolean}
    SrpId:
      type: object
      properties:
        id_ext: {type: string}
        ioc_guid: {type: string}
    Lane:
      type: object
      properties:
        name: {type: string}
        weight: {type: integer, format: int64}
        tos: {type: integer, format: int64}
        nqn: {type: string}
        iqn: {type: string}
        srp: {$ref: "#/components/schemas/SrpId"}
    Attachment:
      type: object
      properties:
        volume: {type: string}
        wwid: {type: string, description: The disk's NAA identifier over SCSI}
        nguid: {type: string, description: The namespace's identifier over NVMe}
        size: {type: integer, format: int64}
        block_size: {type: integer}
        read_only: {type: boolean}
        holds_data: {type: boolean, description: False only if the volume is known to be empty}
        clustered: {type: boolean, description: Whether the host needs a path to every node}
        iqn: {type: string}
        lun: {type: integer}
        nqn: {type: string}
        nsid: {type: integer}
        srp: {$ref: "#/components/schemas/SrpId"}
        host_iqns: {type: array, items: {type: string}}
        host_nqns: {type: array, items: {type: string}}
        paths: {type: array, items: {$ref: "#/components/schemas/Portal"}, description: The portals that the host can use}
    Portal:
      type: object
      properties:
        transport: {type: string, enum: [srp, iser, iscsi, nvme-tcp, nvme-rdma]}
        address: {type: string}
        port: {type: integer}
    Recipe:
      type: object
      properties:
        name: {type: string, enum: [srp, iser, iscsi, multipath, mount, nvme-rdma, nvme-tcp, nvme-mount, qemu, java, bench]}
        title: {type: string}
        text: {type: string}
    Catalog:
      description: To be sent back as it came
      type: object
      required: [format]
    CatalogRestored:
      type: object
      properties:
        missing: {type: array, items: {type: string}, description: The volumes that are not here yet}
    Adoption:
      type: object
      additionalProperties: false
      required: [node, nodes, certificate, key, authority]
      properties:
        node: {type: string, description: The name that the server gets}
        nodes: {type: array, items: {type: string}, description: "Every node, as NAME=IP"}
        rack: {type: [string, "null"]}
        certificate: {type: string, description: The node's certificate as PEM text}
        key: {type: string}
        authority: {type: string}
    NewNode:
      type: object
      additionalProperties: false
      required: [name, address]
      properties:
        name: {type: string}
        address: {type: string}
        replaces: {type: [string, "null"]}
    NodeDrain:
      type: object
      additionalProperties: false
      required: [drain]
      properties:
        drain: {type: boolean}
    NodeMaintenance:
      type: object
      additionalProperties: false
      required: [maintenance]
      properties:
        maintenance: {type: boolean}
    NodeRemoval:
      type: object
      additionalProperties: false
      required: [names]
      properties:
        names: {type: array, items: {type: string}}
        force: {type: boolean, description: They are lost. Groups without a quorum go on and may lose their latest writes}
        delete_volumes: {type: boolean, description: With force. Delete the volumes that no other node has}
    Cluster:
      type: object
      properties:
        id: {type: string}
        node: {type: string, description: The one that answers}
        level: {type: integer, format: int64, description: "The feature level; 0 on a single server"}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        stop_risks: {type: array, items: {$ref: "#/components/schemas/StopRisk"}}
    StopRisk:
      type: object
      description: Why stopping a node could interrupt hosts, although every group is whole
      properties:
        kind: {type: string, enum: [cut_link, missing_path, only_replica]}
        message: {type: string}
    Node:
      type: object
      properties:
        name: {type: string}
        address: {type: string}
        state: {type: string, enum: [joining, active, draining, leaving]}
        up: {type: boolean}
        problem: {type: [string, "null"]}
        version: {type: [string, "null"]}
        level: {type: [integer, "null"], description: The highest feature level that it supports}
        used: {type: integer, format: int64}
        available: {type: integer, format: int64}
        replicas: {type: integer, format: int64}
        leads: {type: integer, format: int64}
        rack: {type: [string, "null"]}
        maintenance: {type: boolean, description: Its replicas stay with it however long it is down}
    Group:
      type: object
      properties:
        number: {type: integer, format: int64, description: 0 for the catalog's}
        state: {type: string, enum: [ok, moving, degraded, electing, no_quorum]}
        replicas: {type: integer, format: int64}
        leader: {type: [string, "null"]}
        volumes: {type: array, items: {type: string}}
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
        replicas_differ: {type: boolean}
        full: {type: boolean, description: The group refuses writes for lack of room}
        crowded: {type: boolean, description: A rebalance would spread its replicas over more racks}
    Member:
      type: object
      properties:
        node: {type: string}
        state: {type: string, enum: [leader, follower, waiting, copying, faulted, down]}
        lag: {type: integer, format: int64, description: Entries behind the leader}
        used: {type: integer, format: int64}
        copy: {anyOf: [{$ref: "#/components/schemas/Copy"}, {type: "null"}]}
        fault: {type: [string, "null"]}
        shortfall: {type: [string, "null"], enum: [behind, unverified, null], description: Why it does not count as whole}
    Verification:
      type: object
      properties:
        groups: {type: array, items: {$ref: "#/components/schemas/GroupDigests"}}
    GroupDigests:
      type: object
      properties:
        id: {type: integer, format: int64}
        equal: {type: boolean, description: Every replica gave the same digest}
        differs: {type: boolean, description: Two replicas are known to differ}
        index: {type: integer, format: int64, description: "The entry of the log after which they were taken; -1 without a leader"}
        digests: {type: object, additionalProperties: {type: string}, description: By node}
    Copy:
      type: object
      properties:
        bytes: {type: integer, format: int64}
        total: {type: integer, format: int64}
        seconds_left: {type: [integer, "null"]}
    NewToken:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        read_only: {type: boolean}
        scope: {type: string, description: Limits it to the volumes and hosts of this scope. All that it makes belongs to the scope}
    IssuedToken:
      type: object
      properties:
        name: {type: string}
        read_only: {type: boolean}
        token: {type: string}
    Token:
      type: object
      properties:
        name: {type: string}
        read_only: {type: boolean}
        created: {type: [string, "null"]}
        scope: {type: [string, "null"]}
    Health:
      type: object
      properties:
        state: {type: string, enum: [ok, degraded, failing]}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
    Problem:
      type: object
      properties:
        code: {type: string, enum: [failed, stalled, full, nearly_full, damaged, no_quorum, replica_missing, no_leader, replicas_differ, group_full, unfinished_change, portal_down, connection_limit, shared_initiator_name, drive_down, drive_full, volume_degraded, volume_offline, schedule_failed]}
        message: {type: string}
    Status:
      type: object
      properties:
        version: {type: string}
        pid: {type: integer, format: int64}
        started: {type: string, format: date-time}
        health: {$ref: "#/components/schemas/Health"}
        failure: {type: [string, "null"], description: Why the store has failed}
        portals: {type: array, items: {type: string}}
        notices: {type: array, items: {type: string}, description: Why RDMA is off}
        space: {$ref: "#/components/schemas/Space"}
        rates: {$ref: "#/components/schemas/Rates"}
        volumes: {type: object, additionalProperties: {$ref: "#/components/schemas/Rates"}, description: Those that a host has used}
        connections: {type: array, items: {$ref: "#/components/schemas/Connection"}}
        refusals: {type: array, items: {$ref: "#/components/schemas/Refusal"}, description: Newest first}
        warnings: {type: array, items: {type: string}, description: What else an administrator should look into}
        data_path: {type: string, description: How volumes' data gets to and from the disk}
    Rates:
      type: object
      properties:
        read: {$ref: "#/components/schemas/Rate"}
        write: {$ref: "#/components/schemas/Rate"}
    Rate:
      type: object
      properties:
        iops: {type: integer, format: int64}
        bandwidth: {type: integer, format: int64, description: Bytes a second}
        mean_micros: {type: integer, format: int64}
        p99_micros: {type: integer, format: int64}
    Connection:
      type: object
      properties:
        host: {type: [string, "null"]}
        initiator: {type: string}
        address: {type: string}
        transport: {type: string, enum: [srp, iser, iscsi, nvme-tcp, nvme-rdma]}
        target: {type: string}
        lane: {type: string}
        volumes: {type: array, items: {type: string}}
        since: {type: string, format: date-time}
        rates: {$ref: "#/components/schemas/Rates"}
        errors: {type: integer, format: int64}
        node: {type: [string, "null"], description: Set in the status of a whole cluster}
    Refusal:
      type: object
      properties:
        who: {type: string}
        reason: {type: string}
        last: {type: string, format: date-time}
        count: {type: integer, format: int64}
