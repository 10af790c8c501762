{{/* The image and the environment of the driver. The argument is a list of the chart's context and the token's key. */}}
{{- define "driver" -}}
{{- $values := (first .).Values -}}
image: {{ required "set image to the one that you built from packaging/Containerfile" $values.image | quote }}
env:
  - {name: BLOCKLANE_URL, value: {{ join "," $values.urls | required "set urls to the server's API, like {https://192.0.2.1:7460}" | quote }}}
  - {name: BLOCKLANE_TOKEN, valueFrom: {secretKeyRef: {name: {{ quote $values.secret }}, key: {{ last . }}}}}
  - {name: BLOCKLANE_CSI_KEY, valueFrom: {secretKeyRef: {name: {{ quote $values.secret }}, key: key}}}
  {{- if $values.caCertificate }}
  - {name: BLOCKLANE_CA_FILE, value: /trust/ca.pem}
  {{- end }}
  - {name: BLOCKLANE_JAVA_OPTS, value: -Xmx128m}
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
{{- end }}

{{- define "confined" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}
