package io.blocklane.internal.os;

import jnr.ffi.LibraryLoader;
import jnr.ffi.Runtime;

/**
 * Bindings to glibc on 64-bit Linux. Pointers are passed as {@code long}, because jnr-ffi's pointer objects allocate.
 * No binding may take more than five arguments: jnr-ffi's x86-64 stubs corrupt the sixth.
 */
public interface Libc {
    Libc CALLS = LibraryLoader.create(Libc.class).failImmediately().load("libc.so.6");

    @C("O_RDWR")
    int O_RDWR = 2;

    @C("O_CREAT")
    int O_CREAT = 0x40;

    @C("O_NONBLOCK")
    int O_NONBLOCK = 0x800;

    @C("O_DSYNC")
    int O_DSYNC = 0x1000;

    @C("O_CLOEXEC")
    int O_CLOEXEC = 0x80000;

    @C("O_DIRECT")
    int O_DIRECT = System.getProperty("os.arch").equals("aarch64") ? 0x10000 : 0x4000;

    @C("F_SETFL")
    int F_SETFL = 4;

    @C("F_SETPIPE_SZ")
    int F_SETPIPE_SZ = 1031;

    @C("SPLICE_F_NONBLOCK")
    int SPLICE_F_NONBLOCK = 2;

    @C("SIOCOUTQ")
    int SIOCOUTQ = 0x5411;

    @C("S_IFMT")
    int S_IFMT = 0xF000;

    @C("S_IFBLK")
    int S_IFBLK = 0x6000;

    @C("S_IFSOCK")
    int S_IFSOCK = 0xC000;

    @C("FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE")
    int PUNCH_HOLE = 3;

    @C("POSIX_FADV_RANDOM")
    int FADV_RANDOM = 1;

    @C("POSIX_FADV_DONTNEED")
    int FADV_DONTNEED = 4;

    @C("MADV_HUGEPAGE")
    int MADV_HUGEPAGE = 14;

    @C("O_RDONLY")
    int O_RDONLY = 0;

    @C("SEEK_DATA")
    int SEEK_DATA = 3;

    @C("RLIMIT_MEMLOCK")
    int RLIMIT_MEMLOCK = 8;

    @C("sizeof(struct rlimit)")
    int RLIMIT_SIZE = 16;

    @C("offsetof(struct rlimit, rlim_cur)")
    int RLIMIT_CURRENT = 0;

    @C("sizeof(struct iovec)")
    int IOVEC_SIZE = 16;

    @C("offsetof(struct iovec, iov_base)")
    int IOVEC_BASE = 0;

    @C("offsetof(struct iovec, iov_len)")
    int IOVEC_LENGTH = 8;

    /** The error number of this thread's last failed call into any library bound through jnr-ffi. */
    static int errno() {
        return Runtime.getSystemRuntime().getLastError();
    }

    int open(byte[] path, int flags, int mode);

    int dup3(int from, int to, int flags);

    int close(int fd);

    int fcntl(int fd, int command, int argument);

    int ioctl(int fd, long request, long argument);

    int socket(int domain, int type, int protocol);

    int pipe2(int[] ends, int flags);

    long vmsplice(int fd, long vector, long count, int flags);

    long read(int fd, long buffer, long count);

    long write(int fd, long buffer, long count);

    long pread(int fd, long buffer, long count, long offset);

    long pwrite(int fd, long buffer, long count, long offset);

    int madvise(long address, long length, int advice);

    int fdatasync(int fd);

    int fallocate(int fd, int mode, long offset, long length);

    int posix_fallocate(int fd, long offset, long length);

    int posix_fadvise(int fd, long offset, long length, int advice);

    long lseek(int fd, long offset, int whence);

    int eventfd(int initial, int flags);

    int poll(long descriptors, long count, int timeoutMillis);

    int getrlimit(int resource, long limit);

    /** For a call that glibc has no wrapper for. */
    long syscall(long number, long first, long second, long third, long fourth);

    String strerror(int errno);
}
