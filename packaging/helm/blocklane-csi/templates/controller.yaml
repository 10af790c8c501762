{{- $sidecars := dict "provisioner" (list "--extra-create-metadata") "attacher" (list) "resizer" (list "--handle-volume-inuse-error=false") }}
{{- if .Values.snapshots }}{{ $_ := set $sidecars "snapshotter" (list) }}{{ end }}
{{- if .Values.healthMonitor }}{{ $_ := set $sidecars "healthMonitor" (list) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-controller}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector: {matchLabels: {app.kubernetes.io/name: blocklane-csi, app.kubernetes.io/component: controller}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: blocklane-csi, app.kubernetes.io/component: controller}
      annotations: {blocklane.io/trust: {{ sha256sum .Values.caCertificate | quote }}}
    spec:
      serviceAccountName: {{ .Release.Name }}-controller
      # Only the sidecars talk to Kubernetes' API, so only they get the token.
      automountServiceAccountToken: false
      priorityClassName: system-cluster-critical
      nodeSelector: {{ toJson .Values.controller.nodeSelector }}
      tolerations: {{ toJson .Values.controller.tolerations }}
      securityContext: {runAsNonRoot: true, runAsUser: 65534, runAsGroup: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: driver
          {{- include "driver" (list . "controller-token") | nindent 10 }}
          args: [csi, "--endpoint=unix:///csi/csi.sock", "--node-id=$(NODE_NAME)"]
          resources: {{ toJson .Values.controller.resources }}
          securityContext: {{ include "confined" . }}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: scratch, mountPath: /tmp}
            - {name: trust, mountPath: /trust, readOnly: true}
        {{- range $name, $options := $sidecars }}
        - name: {{ kebabcase $name }}
          image: {{ printf "%s/%s" $.Values.sidecarRepository (get $.Values.sidecars $name) | quote }}
          args: {{ concat (list "--csi-address=/csi/csi.sock" "--leader-election" "--timeout=120s") $options | toJson }}
          securityContext: {{ include "confined" $ }}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        {{- end }}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
        - {name: trust, configMap: {name: {{ .Release.Name }}-trust}}
