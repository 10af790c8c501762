package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.Errno;
import io.blocklane.internal.os.Libc;
import io.blocklane.internal.verbs.RdmaException;

/** Turns the error conventions of rdma-core into exceptions. */
final class Check {
    private Check() {}

    static void call(int result, String what) throws RdmaException {
        if (result != 0) {
            throw failure(what, Libc.errno());
        }
    }

    static long pointer(long result, String what) throws RdmaException {
        if (result == 0) {
            throw failure(what, Libc.errno());
        }
        return result;
    }

    static RdmaException failure(String what, int errno) {
        return new RdmaException("cannot " + what + ": " + Errno.describe(errno));
    }
}
