apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.blocklane.io}
spec:
  attachRequired: true
  fsGroupPolicy: File
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-trust}
data: {ca.pem: {{ quote .Values.caCertificate }}}
{{- range $name, $class := .Values.storageClasses }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ quote $name }}
  annotations: {storageclass.kubernetes.io/is-default-class: {{ $class.default | default false | quote }}}
provisioner: csi.blocklane.io
allowVolumeExpansion: true
reclaimPolicy: {{ $class.reclaimPolicy | default "Delete" | quote }}
mountOptions: {{ $class.mountOptions | default list | toJson }}
parameters:
  {{- range $key, $value := $class.parameters }}
  {{- /* YAML's numbers are floats here, and a large one would be written with an exponent. */}}
  {{ quote $key }}: {{ kindIs "float64" $value | ternary (toJson $value) $value | quote }}
  {{- end }}
{{- end }}
{{- if .Values.snapshots }}
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata: {name: blocklane}
driver: csi.blocklane.io
deletionPolicy: Delete
{{- end }}
