# Source this, in the project's folder, to run the programs that live among the tests.

run_test_class() { # CLASS ARGUMENT...
  [[ ${BLOCKLANE_NO_BUILD:-} ]] || mvn -B -q -Dquick -DskipTests package >&2
  "${launcher[@]}" "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Djava.library.path=cli/target/lib \
    -cp "system-tests/target/test-classes:$(<system-tests/target/classpath)" "$@"
}

# run_on_rack CLASS ARGUMENT...: as root of a network of its own, with a folder as its first argument. A failure leaves that.
run_on_rack() {
  local folder=$PWD/system-tests/target/rack
  local launcher=(unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc
    sh -ec 'mount -t tmpfs run /run; PATH=$PATH:/usr/sbin ip link set lo up; "$@"' rack)
  source scripts/lib/packages.sh
  need_packages iproute2 nftables util-linux
  rm -rf "$folder"
  run_test_class "$1" "$folder" "${@:2}"
  rm -rf "$folder"
}
