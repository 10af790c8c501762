apiVersion: v2
name: blocklane-csi
description: Provisions Blocklane volumes for Kubernetes
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.28.0-0"
