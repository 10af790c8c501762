# Source this, in the project's folder, to run the programs that live among the tests.

build_tests() { [[ ${BLOCKLANE_NO_BUILD:-} ]] || mvn -B -q -Dquick -DskipTests package >&2; }

build_release() { # COMMIT FOLDER: without a commit, the last release with store format 1
  git archive "${1:-8b678bf}^{commit}" | tar -x -C "$2"
  (cd "$2" && mvn -B -q -Dquick -Dmaven.test.skip -pl cli -am package >&2 && touch cli/target/built)
}

run_test_class() { # CLASS ARGUMENT...
  build_tests
  "${launcher[@]}" "${JAVA_HOME:+$JAVA_HOME/bin/}java" "${java_options[@]}" -Djava.library.path=cli/target/lib \
    -cp "system-tests/target/test-classes:$(<system-tests/target/classpath)" "$@"
}

# run_in_folder PARENT CLASS ARGUMENT...: with a temporary folder as its first argument.
run_in_folder() (
  folder=$(mktemp -d -p "$1" blocklane.XXXXXX) && trap 'rm -rf "$folder"' EXIT
  run_test_class "$2" "$folder" "${@:3}"
)

# run_in_lab CLASS ARGUMENT...: in a guest with an empty disk. scripts/lab gives the reason for the options.
run_in_lab() (
  folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT
  export LAB_DISK=$folder/disk LAB_TIMEOUT=3600
  truncate -s 4G "$LAB_DISK"
  # The guest does not cache the folder that it may write to, which would make every read of a jar slow.
  launcher=(env -C "$folder" BLOCKLANE_NO_BUILD=1 "$PWD/scripts/lab" env -C "$PWD" ROUNDS="${ROUNDS:-}")
  java_options=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote)
  run_test_class "$@"
)

# on_each_provider COMMAND...: runs it with LAB_PROVIDER set to each RDMA provider, side by side, or to the one that is set.
on_each_provider() {
  local provider job jobs=() status=0
  source scripts/lib/packages.sh
  need_packages "${LAB_PACKAGES[@]}"
  # An emulated guest spins on its locks while another guest has its processor, so the two do not share any.
  (($(nproc) >= 4)) || [[ ${LAB_PROVIDER:-} ]] || export LAB_CPUS=${LAB_CPUS:-1}
  for provider in ${LAB_PROVIDER:-rxe siw}; do
    (export LAB_PROVIDER=$provider && "$@" 2>&1 </dev/null | sed -u "s/^/$provider: /") &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || status=1; done
  return $status
}

# run_on_rack CLASS ARGUMENT...: as root of a network of its own, with a folder as its first argument. A failure leaves that.
run_on_rack() {
  local folder=$PWD/system-tests/target/rack
  local launcher=(unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc
    sh -ec 'mount -t tmpfs run /run; PATH=$PATH:/usr/sbin ip link set lo up; "$@"' rack)
  source scripts/lib/packages.sh
  need_packages iproute2 nftables util-linux gcc libc6-dev
  rm -rf "$folder"
  run_test_class "$1" "$folder" "${@:2}"
  rm -rf "$folder"
}
