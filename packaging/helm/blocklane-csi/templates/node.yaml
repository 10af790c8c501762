apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ .Release.Name }}-node}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: blocklane-csi, app.kubernetes.io/component: node}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: blocklane-csi, app.kubernetes.io/component: node}
      annotations: {blocklane.io/trust: {{ sha256sum .Values.caCertificate | quote }}}
    spec:
      # The node service never talks to Kubernetes' API.
      automountServiceAccountToken: false
      # iscsid and multipathd listen in the node's network, and the kernel's connections have to outlive this pod.
      hostNetwork: true
      # multipath waits for udev on the node's semaphores.
      hostIPC: true
      dnsPolicy: ClusterFirstWithHostNet
      priorityClassName: system-node-critical
      nodeSelector: {{ toJson .Values.node.nodeSelector }}
      tolerations: {{ toJson .Values.node.tolerations }}
      containers:
        - name: driver
          {{- include "driver" (list . "node-token") | nindent 10 }}
          args: [csi, "--endpoint=unix:///csi/csi.sock", "--node-id=$(NODE_NAME)", "--host-root=/host"]
          resources: {{ toJson .Values.node.resources }}
          # Kubernetes lets only a privileged container make mounts that others see.
          securityContext: {privileged: true}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: kubelet, mountPath: {{ quote .Values.kubeletDir }}, mountPropagation: Bidirectional}
            - {name: devices, mountPath: /dev}
            # Without propagation, this would keep the volumes mounted that the node had when the pod started.
            - {name: root, mountPath: /host, mountPropagation: HostToContainer}
            - {name: trust, mountPath: /trust, readOnly: true}
        - name: registrar
          image: {{ printf "%s/%s" .Values.sidecarRepository .Values.sidecars.registrar | quote }}
          args:
            - --csi-address=/csi/csi.sock
            - {{ printf "--kubelet-registration-path=%s/plugins/csi.blocklane.io/csi.sock" .Values.kubeletDir | quote }}
          securityContext: {{ include "confined" . }}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registry, mountPath: /registration}
      volumes:
        - {name: socket, hostPath: {path: {{ printf "%s/plugins/csi.blocklane.io" .Values.kubeletDir | quote }}, type: DirectoryOrCreate}}
        - {name: registry, hostPath: {path: {{ printf "%s/plugins_registry" .Values.kubeletDir | quote }}, type: Directory}}
        - {name: kubelet, hostPath: {path: {{ quote .Values.kubeletDir }}, type: Directory}}
        - {name: devices, hostPath: {path: /dev, type: Directory}}
        - {name: root, hostPath: {path: /, type: Directory}}
        - {name: trust, configMap: {name: {{ .Release.Name }}-trust}}
