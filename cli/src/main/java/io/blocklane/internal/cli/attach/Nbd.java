package io.blocklane.internal.cli.attach;

/** The numbers of the NBD protocol, in its fixed newstyle form. */
interface Nbd {
    interface Greeting {
        long MAGIC = 0x4E42444D41474943L;
        int FIXED_NEWSTYLE = 1;
        int NO_ZEROES = 2;
        int PADDING = 124;
    }

    interface Negotiation {
        long REQUEST_MAGIC = 0x49484156454F5054L;
        long REPLY_MAGIC = 0x3E889045565A9L;

        int EXPORT_NAME = 1;
        int ABORT = 2;
        int LIST = 3;
        int INFO = 6;
        int GO = 7;
        int STRUCTURED_REPLY = 8;
        int LIST_META_CONTEXT = 9;
        int SET_META_CONTEXT = 10;

        int ACKNOWLEDGED = 1;
        int SERVER = 2;
        int INFORMATION = 3;
        int META_CONTEXT = 4;
        int UNSUPPORTED = 0x80000001;
        int INVALID = 0x80000003;

        char ABOUT_EXPORT = 0;
        char ABOUT_BLOCK_SIZE = 3;
    }

    interface ExportFlags {
        int PRESENT = 1;
        int READ_ONLY = 1 << 1;
        int FLUSH = 1 << 2;
        int FUA = 1 << 3;
        int TRIM = 1 << 5;
        int MANY_CONNECTIONS = 1 << 8;
    }

    /** The one metadata context that is offered. */
    interface Allocation {
        String NAME = "base:allocation";
        String NAMESPACE = "base:";
        int ID = 1;
        int HOLE = 1;
        int ZERO = 2;
    }

    /** The pieces of a structured reply. */
    interface Chunk {
        int MAGIC = 0x668E33EF;
        int DONE = 1;
        int OFFSET_DATA = 1;
        int BLOCK_STATUS = 5;
        int ERROR = (1 << 15) + 1;
    }

    interface Transmission {
        int REQUEST_MAGIC = 0x25609513;
        int REPLY_MAGIC = 0x67446698;
        int FUA = 1;
        int ONE_EXTENT = 1 << 3;

        int READ = 0;
        int WRITE = 1;
        int DISCONNECT = 2;
        int FLUSH = 3;
        int TRIM = 4;
        int BLOCK_STATUS = 7;

        int EPERM = 1;
        int EIO = 5;
        int EINVAL = 22;
        int ENOSPC = 28;
    }
}
