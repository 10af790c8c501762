# Source this in a network namespace of your own, with etcd and Kubernetes' programs on PATH.

KUBE_PIDS=()

spawn() { # LOG_NAME COMMAND...
  "${@:2}" >"$KUBE/$1.log" 2>&1 &
  KUBE_PIDS+=($!)
}

soon() { # COMMAND...: repeats it until it succeeds
  local end=$((SECONDS + 180))
  until "$@" &>/dev/null; do
    ((SECONDS < end)) || return
    sleep 0.5
  done
}

stop_kube() { kill -9 "${KUBE_PIDS[@]}" && wait; } 2>/dev/null

start_kube() { # NEW_FOLDER: etcd and the API server
  KUBE=$1
  mkdir "$KUBE"
  export KUBECONFIG=$KUBE/config KUBECACHEDIR=$KUBE/cache
  local token
  token=$(openssl rand -hex 16)
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=kube -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$KUBE/key" -out "$KUBE/cert" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$KUBE/tokens"
  install -m 600 /dev/stdin "$KUBECONFIG" <<CONFIG
{apiVersion: v1, kind: Config, current-context: k, contexts: [{name: k, context: {cluster: k, user: k}}],
 clusters: [{name: k, cluster: {server: "https://127.0.0.1:6443", certificate-authority: "$KUBE/cert"}}],
 users: [{name: k, user: {token: "$token"}}]}
CONFIG
  spawn etcd etcd --data-dir "$KUBE/etcd" --unsafe-no-fsync
  spawn apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --tls-cert-file "$KUBE/cert" --tls-private-key-file "$KUBE/key" \
    --token-auth-file "$KUBE/tokens" --authorization-mode RBAC --allow-privileged --service-cluster-ip-range 198.51.100.0/24 \
    --service-account-issuer kube --service-account-key-file "$KUBE/cert" --service-account-signing-key-file "$KUBE/key"
  soon kubectl get --raw /readyz
}
