package io.blocklane.internal.proto.nvme;

import io.blocklane.internal.proto.scsi.ReservationType;
import java.util.Optional;
import java.util.stream.Stream;

/** The commands of an I/O queue (NVM, 3; Base, 7). */
public interface Io {
    int FLUSH = 0x00;
    int WRITE = 0x01;
    int READ = 0x02;
    int COMPARE = 0x05;
    int WRITE_ZEROES = 0x08;
    int DATASET_MANAGEMENT = 0x09;
    int RESERVATION_REGISTER = 0x0D;
    int RESERVATION_REPORT = 0x0E;
    int RESERVATION_ACQUIRE = 0x11;
    int RESERVATION_RELEASE = 0x15;

    LeField LBA = LeField.bytes(40, 8);
    /** The number of blocks, less one. */
    LeField BLOCKS = Sqe.DWORD_12.bits(15, 0);

    LeField FUA = Sqe.DWORD_12.bit(30);

    interface Dataset {
        /** The number of ranges, less one. */
        LeField RANGES = Sqe.DWORD_10.bits(7, 0);

        LeField DEALLOCATE = Sqe.DWORD_11.bit(2);

        int RANGE_SIZE = 16;
        /** Unlike other lengths in NVMe, this one does not count from zero. */
        LeField RANGE_BLOCKS = LeField.bytes(4, 4);

        LeField RANGE_LBA = LeField.bytes(8, 8);
    }

    interface Reservation {
        LeField ACTION = Sqe.DWORD_10.bits(2, 0);
        LeField IGNORE_KEY = Sqe.DWORD_10.bit(3);
        LeField TYPE = Sqe.DWORD_10.bits(15, 8);
        LeField PERSISTENCE = Sqe.DWORD_10.bits(31, 30);

        int KEYS_SIZE = 16;
        LeField KEY = LeField.bytes(0, 8);
        /** The new key, or the key to preempt. Reservation Release has none. */
        LeField ACTION_KEY = LeField.bytes(8, 8);

        // The actions of Reservation Register, Acquire and Release.
        int REGISTER = 0;
        int UNREGISTER = 1;
        int REPLACE = 2;
        int ACQUIRE = 0;
        int PREEMPT = 1;
        int PREEMPT_AND_ABORT = 2;
        int RELEASE = 0;
        int CLEAR = 1;

        int PERSIST = 3;

        /** NVMe has SCSI's six types in the same order, but numbers them from 1 without gaps. */
        static int codeOf(ReservationType type) {
            return (int) Stream.of(ReservationType.values())
                    .filter(other -> other.code <= type.code)
                    .count();
        }

        static Optional<ReservationType> typeOf(int code) {
            return Stream.of(ReservationType.values())
                    .filter(type -> codeOf(type) == code)
                    .findAny();
        }
    }

    /** Reservation Report, in its extended form, which has host identifiers of 128 bits. */
    interface Report {
        /** The length in units of four bytes, less one. */
        LeField DWORDS = Sqe.DWORD_10;

        LeField EXTENDED = Sqe.DWORD_11.bit(0);

        /** The size of the header, and of each registrant's entry. */
        int RECORD_SIZE = 64;

        LeField GENERATION = LeField.bytes(0, 4);
        LeField TYPE = LeField.bytes(4, 1);
        LeField REGISTRANTS = LeField.bytes(5, 2);
        LeField PERSISTS = LeField.bytes(9, 1);

        LeField CONTROLLER_ID = LeField.bytes(0, 2);
        LeField HOLDS = LeField.bytes(2, 1).bit(0);
        LeField KEY = LeField.bytes(8, 8);
        BytesField HOST_ID = new BytesField(16, 16);
    }
}
