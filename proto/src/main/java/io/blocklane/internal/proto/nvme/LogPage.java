package io.blocklane.internal.proto.nvme;

/** The Get Log Page command and its pages (Base, 5.16). */
public interface LogPage {
    LeField ID = Sqe.DWORD_10.bits(7, 0);
    LeField ANA_GROUPS_ONLY = Sqe.DWORD_10.bit(8);
    LeField RETAIN_EVENT = Sqe.DWORD_10.bit(15);
    /** The length in units of four bytes, less one. Its halves lie next to each other in two command dwords. */
    LeField DWORDS = LeField.bytes(42, 4);

    LeField OFFSET = LeField.bytes(48, 8);

    int ERRORS = 0x01;
    int HEALTH = 0x02;
    int FIRMWARE_SLOTS = 0x03;
    int CHANGED_NAMESPACES = 0x04;
    int COMMAND_EFFECTS = 0x05;
    int ANA = 0x0C;
    int DISCOVERY = 0x70;
    int RESERVATION_NOTICE = 0x80;
    /**
     * Blocklane's own page, for the Java client. It holds lines of ASCII text: {@code node NUMBER} on a cluster's node,
     * {@code wwid DIGITS}, {@code lane NAME TYPE_OF_SERVICE}, and {@code portal NODE TRANSPORT ADDRESS PORT} for the
     * nodes that hold the namespace.
     */
    int PATHS = 0xC0;

    int ERROR_ENTRY_SIZE = 64;
    int CHANGED_NAMESPACES_SIZE = 4096;
    int PATHS_SIZE = 8192;

    interface Health {
        int SIZE = 512;
        LeField MEDIA_READ_ONLY = LeField.bytes(0, 1).bit(3);
        LeField SPARE_PERCENT = LeField.bytes(3, 1);
        LeField UNITS_READ = LeField.bytes(32, 8);
        LeField UNITS_WRITTEN = LeField.bytes(48, 8);
        LeField READS = LeField.bytes(64, 8);
        LeField WRITES = LeField.bytes(80, 8);
        LeField MEDIA_ERRORS = LeField.bytes(160, 8);

        int UNIT_BYTES = 512_000;
    }

    interface Firmware {
        int SIZE = 512;
        LeField ACTIVE_SLOT = LeField.bytes(0, 1);
        BytesField FIRST_REVISION = new BytesField(8, 8);
    }

    interface Effects {
        int SIZE = 4096;
        int SUPPORTED = 1;
        int CHANGES_BLOCKS = 2;
        int OPCODES = 256;

        static LeField ofAdmin(int opcode) {
            return Identify.listEntry(opcode);
        }

        static LeField ofIo(int opcode) {
            return Identify.listEntry(OPCODES + opcode);
        }
    }

    interface Ana {
        int HEADER_SIZE = 16;
        LeField CHANGE_COUNT = LeField.bytes(0, 8);
        LeField GROUPS = LeField.bytes(8, 2);

        /** The size of a group's descriptor, which its namespace ids follow. */
        int GROUP_SIZE = 32;

        LeField GROUP_ID = LeField.bytes(0, 4);
        LeField GROUP_NAMESPACES = LeField.bytes(4, 4);
        LeField GROUP_CHANGE_COUNT = LeField.bytes(8, 8);
        LeField GROUP_STATE = LeField.bytes(16, 1).bits(3, 0);

        int OPTIMIZED = 1;
        int NON_OPTIMIZED = 2;
        int INACCESSIBLE = 3;
        int CHANGE = 0xF;
    }

    interface Discovery {
        /** The size of the header, and of each entry. */
        int RECORD_SIZE = 1024;

        LeField GENERATION = LeField.bytes(0, 8);
        LeField RECORDS = LeField.bytes(8, 8);

        LeField TRANSPORT = LeField.bytes(0, 1);
        LeField ADDRESS_FAMILY = LeField.bytes(1, 1);
        LeField SUBSYSTEM_TYPE = LeField.bytes(2, 1);
        LeField FLOW_CONTROL_OPTIONAL = LeField.bytes(3, 1).bit(2);
        LeField PORT_ID = LeField.bytes(4, 2);
        LeField CONTROLLER_ID = LeField.bytes(6, 2);
        LeField MAX_ADMIN_QUEUE_SIZE = LeField.bytes(8, 2);
        BytesField PORT = new BytesField(32, 32);
        BytesField SUBSYSTEM_NQN = new BytesField(256, 256);
        BytesField ADDRESS = new BytesField(512, 256);
        LeField RDMA_QUEUE_PAIR_TYPE = LeField.bytes(768, 1);
        LeField RDMA_PROVIDER = LeField.bytes(769, 1);
        LeField RDMA_CONNECTION_SERVICE = LeField.bytes(770, 1);

        int RDMA = 1;
        int TCP = 3;
        int IPV4 = 1;
        int IPV6 = 2;
        int NVM_SUBSYSTEM = 2;
        int RELIABLE_CONNECTED = 1;
        int ANY_PROVIDER = 1;
        int RDMA_CM = 1;
    }

    interface ReservationNotice {
        int SIZE = 64;
        LeField COUNT = LeField.bytes(0, 8);
        LeField TYPE = LeField.bytes(8, 1);
        LeField FURTHER_PAGES = LeField.bytes(9, 1);
        LeField NSID = LeField.bytes(12, 4);

        // Each type is also the number of the bit that masks it, in the feature for that.
        int REGISTRATION_PREEMPTED = 1;
        int RESERVATION_RELEASED = 2;
        int RESERVATION_PREEMPTED = 3;
    }
}
