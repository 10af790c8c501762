# docs/guides/kubernetes.md explains the set-up.

# The image that you built from packaging/Containerfile.
image: ""

# The API of the server, or of each node of a cluster, like https://192.0.2.1:7460.
urls: []

# A Secret in the release's namespace, with the keys controller-token, node-token and key.
secret: blocklane-csi

# The PEM certificate that signed the API's. Set it with --set-file, unless a public authority did.
caCertificate: ""

kubeletDir: /var/lib/kubelet

# Snapshots need the VolumeSnapshot resources and the snapshot controller, which many distributions lack.
snapshots: false

# Reports a volume's problems as events on its claim.
healthMonitor: false

storageClasses:
  blocklane:
    default: false
    reclaimPolicy: Delete
    parameters: {}

controller:
  replicas: 1
  nodeSelector: {}
  tolerations: []
  resources: {requests: {cpu: 50m, memory: 192Mi}}

node:
  nodeSelector: {}
  tolerations: [{operator: Exists}]
  resources: {requests: {cpu: 20m, memory: 192Mi}}

# Where Kubernetes publishes the images of its CSI sidecars, or your mirror of that.
sidecarRepository: registry.k8s.io/sig-storage
sidecars:
  provisioner: csi-provisioner:v6.3.0
  attacher: csi-attacher:v4.12.0
  resizer: csi-resizer:v2.2.1
  snapshotter: csi-snapshotter:v8.6.0
  healthMonitor: csi-external-health-monitor-controller:v0.18.0
  registrar: csi-node-driver-registrar:v2.17.0
