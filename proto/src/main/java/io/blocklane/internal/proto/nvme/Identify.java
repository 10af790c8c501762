package io.blocklane.internal.proto.nvme;

/** The Identify command and its structures (Base, 5.17; NVM, 4.1.5). */
public interface Identify {
    int SIZE = 4096;

    LeField STRUCTURE = Sqe.DWORD_10.bits(7, 0);
    LeField COMMAND_SET = Sqe.DWORD_11.bits(31, 24);

    int NAMESPACE = 0;
    int CONTROLLER = 1;
    int ACTIVE_NAMESPACES = 2;
    int DESCRIPTORS = 3;
    int COMMAND_SET_NAMESPACE = 5;
    int COMMAND_SET_CONTROLLER = 6;

    /** The unit of the size limits that are given as a shift. */
    int PAGE = 4096;

    interface Controller {
        BytesField SERIAL = new BytesField(4, 20);
        BytesField MODEL = new BytesField(24, 40);
        BytesField FIRMWARE = new BytesField(64, 8);
        LeField MANY_PORTS = LeField.bytes(76, 1).bit(0);
        LeField MANY_CONTROLLERS = LeField.bytes(76, 1).bit(1);
        LeField REPORTS_ANA = LeField.bytes(76, 1).bit(3);
        LeField MAX_TRANSFER_SHIFT = LeField.bytes(77, 1);
        LeField ID = LeField.bytes(78, 2);
        LeField VERSION = LeField.bytes(80, 4);
        LeField OPTIONAL_EVENTS = LeField.bytes(92, 4);
        LeField LONG_HOST_IDS = LeField.bytes(96, 4).bit(0);
        LeField TYPE = LeField.bytes(111, 1);
        LeField RETRY_DELAY_DECISECONDS = LeField.bytes(128, 2);
        /** This limit and the next count from zero. */
        LeField ABORT_LIMIT = LeField.bytes(258, 1);

        LeField EVENT_REQUEST_LIMIT = LeField.bytes(259, 1);
        LeField FIRMWARE_READ_ONLY = LeField.bytes(260, 1).bit(0);
        LeField FIRMWARE_SLOTS = LeField.bytes(260, 1).bits(3, 1);
        LeField HAS_EFFECTS_LOG = LeField.bytes(261, 1).bit(1);
        LeField HAS_LOG_OFFSETS = LeField.bytes(261, 1).bit(2);
        LeField KEEP_ALIVE_DECISECONDS = LeField.bytes(320, 2);
        LeField ANA_TRANSITION_SECONDS = LeField.bytes(342, 1);
        LeField REPORTS_OPTIMIZED = LeField.bytes(343, 1).bit(0);
        LeField REPORTS_INACCESSIBLE = LeField.bytes(343, 1).bit(2);
        LeField REPORTS_CHANGE = LeField.bytes(343, 1).bit(4);
        LeField ANA_GROUP_IS_FIXED = LeField.bytes(343, 1).bit(6);
        LeField MAX_ANA_GROUP = LeField.bytes(344, 4);
        LeField ANA_GROUPS = LeField.bytes(348, 4);
        LeField MIN_SQE_SHIFT = LeField.bytes(512, 1).bits(3, 0);
        LeField MAX_SQE_SHIFT = LeField.bytes(512, 1).bits(7, 4);
        LeField MIN_CQE_SHIFT = LeField.bytes(513, 1).bits(3, 0);
        LeField MAX_CQE_SHIFT = LeField.bytes(513, 1).bits(7, 4);
        LeField MAX_COMMANDS = LeField.bytes(514, 2);
        LeField MAX_NSID = LeField.bytes(516, 4);
        LeField HAS_COMPARE = LeField.bytes(520, 2).bit(0);
        LeField HAS_DATASET_MANAGEMENT = LeField.bytes(520, 2).bit(2);
        LeField HAS_WRITE_ZEROES = LeField.bytes(520, 2).bit(3);
        LeField HAS_FEATURE_SELECT = LeField.bytes(520, 2).bit(4);
        LeField HAS_RESERVATIONS = LeField.bytes(520, 2).bit(5);
        LeField HAS_COMPARE_AND_WRITE = LeField.bytes(522, 2).bit(0);
        LeField HAS_WRITE_CACHE = LeField.bytes(525, 1).bit(0);
        LeField FLUSH_OF_ALL = LeField.bytes(525, 1).bits(2, 1);
        /** In blocks, less one. */
        LeField ATOMIC_COMPARE_AND_WRITE = LeField.bytes(532, 2);

        LeField HAS_SGLS = LeField.bytes(536, 4).bit(0);
        LeField HAS_KEYED_SGLS = LeField.bytes(536, 4).bit(2);
        LeField HAS_SGL_OFFSETS = LeField.bytes(536, 4).bit(20);
        LeField HAS_TRANSPORT_SGLS = LeField.bytes(536, 4).bit(21);
        LeField MAX_NAMESPACES = LeField.bytes(540, 4);
        BytesField SUBSYSTEM_NQN = new BytesField(768, 256);
        /** This size and the next two are in units of {@link #CAPSULE_UNIT}. */
        LeField COMMAND_CAPSULE_SIZE = LeField.bytes(1792, 4);

        LeField RESPONSE_CAPSULE_SIZE = LeField.bytes(1796, 4);
        LeField IN_CAPSULE_DATA_OFFSET = LeField.bytes(1800, 2);
        LeField MAX_SGL_DESCRIPTORS = LeField.bytes(1803, 1);

        int CAPSULE_UNIT = 16;
        int IO_CONTROLLER = 1;
        int DISCOVERY_CONTROLLER = 2;
        int FLUSH_OF_ALL_UNSUPPORTED = 2;

        /** The model by which the Java client knows that it may use Blocklane's own command and log page. */
        String BLOCKLANE_MODEL = "Blocklane";
    }

    /** The limits of the commands that move no blocks. */
    interface NvmController {
        LeField WRITE_ZEROES_SHIFT = LeField.bytes(1, 1);
        LeField MAX_RANGES = LeField.bytes(3, 1);
        LeField MAX_RANGE_BLOCKS = LeField.bytes(4, 4);
        LeField MAX_DEALLOCATED_BLOCKS = LeField.bytes(8, 8);
    }

    interface Namespace {
        LeField BLOCKS = LeField.bytes(0, 8);
        LeField CAPACITY = LeField.bytes(8, 8);
        LeField UTILIZATION = LeField.bytes(16, 8);
        LeField HAS_ATOMIC_SIZES = LeField.bytes(24, 1).bit(1);
        LeField HAS_PREFERRED_SIZES = LeField.bytes(24, 1).bit(4);
        LeField FORMAT = LeField.bytes(26, 1).bits(3, 0);
        LeField IS_SHARED = LeField.bytes(30, 1).bit(0);
        LeField RESERVATION_CAPABILITIES = LeField.bytes(31, 1);
        LeField DEALLOCATED_READS = LeField.bytes(33, 1).bits(2, 0);
        LeField WRITE_ZEROES_DEALLOCATES = LeField.bytes(33, 1).bit(3);

        // The sizes from here on are in blocks, less one.
        LeField ATOMIC_WRITE = LeField.bytes(34, 2);
        LeField ATOMIC_WRITE_ON_POWER_LOSS = LeField.bytes(36, 2);
        LeField ATOMIC_BOUNDARY = LeField.bytes(40, 2);
        LeField ATOMIC_BOUNDARY_ON_POWER_LOSS = LeField.bytes(44, 2);
        LeField WRITE_GRANULARITY = LeField.bytes(64, 2);
        LeField WRITE_ALIGNMENT = LeField.bytes(66, 2);
        LeField DEALLOCATE_GRANULARITY = LeField.bytes(68, 2);
        LeField DEALLOCATE_ALIGNMENT = LeField.bytes(70, 2);
        LeField OPTIMAL_WRITE = LeField.bytes(72, 2);

        LeField ANA_GROUP = LeField.bytes(92, 4);
        LeField WRITE_PROTECTED = LeField.bytes(99, 1).bit(0);
        BytesField NGUID = new BytesField(104, 16);

        int READS_ZEROS = 1;
        /** Persistence, the six types, and the meaning that the ignore-key bit has had since NVMe 1.3. */
        int ALL_RESERVATION_CAPABILITIES = 0xFF;

        int FORMATS_OFFSET = 128;
        int FORMAT_SIZE = 4;

        static LeField metadataBytes(int format) {
            return LeField.bytes(FORMATS_OFFSET + format * FORMAT_SIZE, FORMAT_SIZE)
                    .bits(15, 0);
        }

        static LeField blockShift(int format) {
            return LeField.bytes(FORMATS_OFFSET + format * FORMAT_SIZE, FORMAT_SIZE)
                    .bits(23, 16);
        }
    }

    /** An entry of the list of a namespace's identifiers. */
    interface Descriptor {
        int HEADER_SIZE = 4;
        LeField TYPE = LeField.bytes(0, 1);
        LeField LENGTH = LeField.bytes(1, 1);
        BytesField NGUID = new BytesField(HEADER_SIZE, 16);

        int TYPE_NGUID = 2;
        int TYPE_UUID = 3;
    }

    /** An entry of a list of namespace ids, here and in the log pages. */
    static LeField listEntry(int index) {
        return LeField.bytes(index * Integer.BYTES, Integer.BYTES);
    }
}
