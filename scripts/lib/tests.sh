# Source this, in the project's folder, to run the programs that live among the tests.

run_test_class() { # CLASS ARGUMENT...
  [[ ${BLOCKLANE_NO_BUILD:-} ]] || mvn -B -q -Dquick -DskipTests package >&2
  "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Djava.library.path=cli/target/lib \
    -cp "system-tests/target/test-classes:$(<system-tests/target/classpath)" "$@"
}
