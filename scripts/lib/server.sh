# Source this, in the project's folder, for a server that lasts as long as the script.

# start_server PARENT [CONFIG_LINE...]: sets $scratch, a new folder in PARENT, and $server, the process id.
start_server() {
  scratch=$(mktemp -d -p "$1" blocklane.XXXXXX)
  export BLOCKLANE_DATA_DIR=$scratch/data
  unset BLOCKLANE_URL
  printf '%s\n' 'admin.port: 0' 'iscsi.port: 0' 'srp.enabled: false' 'iser.enabled: false' "${@:2}" >"$scratch/blocklane.yaml"
  scripts/lib/build
  trap 'kill $server; wait $server || true; rm -rf "$scratch"' EXIT
  launch_server
}

launch_server() {
  : >"$scratch/log"
  bin/blocklane serve --config "$scratch/blocklane.yaml" &>"$scratch/log" &
  server=$!
  until grep -qs ^ready "$scratch/log"; do
    kill -0 $server || { cat "$scratch/log" >&2 && return 1; }
    sleep 0.05
  done
}

# export_uri VOLUME OPTION...: exports it, and prints its TCP URI.
export_uri() { bin/blocklane export create "$@" | sed -n 's|^URI *\(iscsi://\)|\1|p'; }

# Of the numbers on standard input.
median() { sort -g | awk '{v[NR] = $1} END {print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2}'; }
