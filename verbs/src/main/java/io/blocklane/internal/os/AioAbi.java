package io.blocklane.internal.os;

/** The kernel's interface for native asynchronous I/O, for which glibc has no wrappers. */
public interface AioAbi {
    @C("SYS_io_setup")
    long IO_SETUP = isArm() ? 0 : 206;

    @C("SYS_io_destroy")
    long IO_DESTROY = isArm() ? 1 : 207;

    @C("SYS_io_submit")
    long IO_SUBMIT = isArm() ? 2 : 209;

    @C("IOCB_CMD_PREAD")
    short READ = 0;

    @C("IOCB_CMD_PWRITE")
    short WRITE = 1;

    @C("IOCB_FLAG_RESFD")
    int SIGNAL_EVENTFD = 1;

    @C("RWF_NOWAIT")
    int NOWAIT = 8;

    @C("sizeof(struct iocb)")
    int IOCB_SIZE = 64;

    @C("offsetof(struct iocb, aio_data)")
    int IOCB_TAG = 0;

    @C("offsetof(struct iocb, aio_rw_flags)")
    int IOCB_RW_FLAGS = 12;

    @C("offsetof(struct iocb, aio_lio_opcode)")
    int IOCB_OPCODE = 16;

    @C("offsetof(struct iocb, aio_fildes)")
    int IOCB_FD = 20;

    @C("offsetof(struct iocb, aio_buf)")
    int IOCB_BUFFER = 24;

    @C("offsetof(struct iocb, aio_nbytes)")
    int IOCB_LENGTH = 32;

    @C("offsetof(struct iocb, aio_offset)")
    int IOCB_POSITION = 40;

    @C("offsetof(struct iocb, aio_flags)")
    int IOCB_FLAGS = 56;

    @C("offsetof(struct iocb, aio_resfd)")
    int IOCB_EVENTFD = 60;

    @C("sizeof(struct io_event)")
    int EVENT_SIZE = 32;

    @C("offsetof(struct io_event, data)")
    int EVENT_TAG = 0;

    @C("offsetof(struct io_event, res)")
    int EVENT_RESULT = 16;

    private static boolean isArm() {
        return System.getProperty("os.arch").equals("aarch64");
    }
}
