# Blocklane's settings, each at its default. Use a copy with `blocklane serve --config FILE`.
# Command-line options override the file. Sizes take K, M, G and T, all powers of two.

# Where the volumes live: relative to this file, or below ~. Without a file: ~/.local/share/blocklane.
#data-dir: data

# The addresses of the storage ports. Loopback lets in initiators on this machine only. Quote an IPv6 address, as in "::".
listen: [127.0.0.1]

admin:
  # The REST API, the metrics and the web page. Any address but loopback needs the two files below.
  listen: 127.0.0.1
  # Port 0 picks a free one, here and for the storage ports.
  port: 7460
  # For TLS: PEM files, relative to this one, that the server's user can read.
  #tls-certificate: certificate.pem
  #tls-key: key.pem

iscsi:
  # auto: run if the machine can. true: refuse to start if it cannot. false: off.
  enabled: auto
  port: 3260
  # Behind a forwarded port (NAT, a container): the addresses that discovery and the printed commands name, in place of the server's own.
  #advertise: [192.0.2.1:3260]
  # Lets a host that has CHAP list its targets without it, as dracut and Kubernetes expect. Logging in still takes CHAP.
  open-discovery: false

iser:
  enabled: auto
  # By default iscsi.port. On an iWARP device, where TCP has that port already, it is the next one.
  #port: 3260

srp:
  enabled: auto
  port: 5555

nvme:
  # NVMe/TCP and NVMe/RDMA. If this is not set, NVMe runs on a data directory that was created with NVMe support, or
  # if any other key in this section is set. So an upgrade opens no new port.
  #enabled: auto
  # For I/O and for discovery.
  #port: 4420
  # As `enabled`, for NVMe/RDMA alone.
  #rdma: auto
  # By default nvme.port. On an iWARP device, where TCP has that port already, it is the next one.
  #rdma-port: 4420
  # As iscsi.advertise, for NVMe/TCP.
  #advertise: [192.0.2.1:4420]
  # Lets a host that has DH-HMAC-CHAP keys list its subsystems without them. Connecting still takes the keys.
  #open-discovery: false
  # The I/O queues of one controller, from 1 to 64. Each is a connection, and a host shares them among its CPUs.
  #queues: 4

# The threads that serve connections.
pollers:
  # How many there are of each kind. By default half the cores, from 1 to 8.
  #tcp: 1
  #rdma: 1
  # How long one of them, or the store's writer, looks for more work before it sleeps. Under load, a poller extends
  # this by itself, up to 40 times. More cuts latency and burns CPU; 0 turns it off.
  spin-micros: 50

# Classes of service, up to 16: see docs/guides/lanes.md. Hosts that name none are in the lane `default`.
lanes:
  default:
    # Its share while other lanes are busy too, from 1 to 100.
    weight: 4
    # The type of service of its packets, from 0 to 255. 0 leaves that to the fabric.
    tos: 0
  #urgent: {weight: 16, tos: 160}
  #bulk: {weight: 1, tos: 32}

limits:
  # For RDMA, and again for TCP. Linux opens one SRP connection for each of its CPUs, unless told otherwise with ch_count.
  # An NVMe controller has one connection for each of its I/O queues, and one more.
  max-connections: 1024
  # For one host. By default three quarters of max-connections.
  #max-connections-per-host: 768
  # The data that one connection can have in flight, from 3M to 512M. RDMA locks this and 1 MiB more in memory.
  # TCP can send from all but 2 MiB of it without a copy. The default is 4M for RDMA and 8M for TCP.
  #connection-buffer: 4M
  # A peer that answers nothing for this long is disconnected.
  peer-timeout-seconds: 30
  # How long a login, or an iSCSI discovery session, may take.
  login-timeout-seconds: 15

store:
  # Heap for the block map: 256M covers 48 GiB of recently used data. The default, which is also the most, is half
  # the Java heap. Drives share it equally, and on a node each group gets an eighth. Besides the two caches, each drive
  # takes up to 160 MiB.
  #map-cache: 256M
  # Memory outside the heap for blocks that have been read. The default is a quarter of the machine's memory, or of
  # the control group's limit.
  #block-cache: 1G
  # Reads and writes volumes' data through the kernel's page cache, even where direct I/O is possible.
  use-page-cache: false
  # Writes stop when a drive has only this much left, and a ballast file holds as much again.
  # A node has a ballast file for each group, and stops at twice this.
  reserve: 128M
  # How many threads can wait for the disk on behalf of reads, and how many on behalf of writes, for each drive. With
  # direct I/O, most requests need no such thread.
  read-threads: 32
  # With several drives: how long a mirror waits for a drive before it goes on without it. A volume with no other copy
  # waits six times as long, and then fails its requests.
  stall-millis: 5000
  # With several drives: a directory, on none of them, for a small file that says where they are and breaks a tie
  # between them. The default is blocklane in XDG_CACHE_HOME or ~/.cache, and /var/cache/blocklane for the package.
  #witness-dir: /var/cache/blocklane
  # A scrub starts when the last one finished this long ago. 0 turns that off.
  scrub-every-days: 30

# For backups to a repository: see docs/guides/schedules.md.
backup:
  # How much of a volume's data a backup reads in a second, unless the command gives a rate.
  rate: 20M
  # How long an S3 server may be silent. Each request is tried three times.
  timeout-seconds: 30

# For a node of a cluster: see docs/guides/clusters.md. `blocklane cluster init` writes the first six.
cluster:
  #node: n1
  #address: 192.0.2.1
  # The founders or, for a node that is added later, some nodes to ask.
  #peers: [n1=192.0.2.1]
  #certificate: node.pem
  #key: node.key
  #authority: authority.pem
  # The same on every node.
  port: 7461
  # How long a leader may be silent before another is elected. Raise it for disks that stall for longer.
  election-timeout-millis: 800
  # How much of each group's log is kept. A node that has missed more gets the changed blocks instead.
  log-size: 256M
  # Bytes a second for each replica that is filled from nothing.
  fill-rate: 100M
  # A replica that is out of service for this long is rebuilt on another node, if one has room. 0 for never.
  rebuild-after-seconds: 600
  # The replicas of a volume go to different racks, as far as there are any. By default each node is a rack of its own.
  #rack: a
