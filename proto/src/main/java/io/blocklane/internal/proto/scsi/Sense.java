package io.blocklane.internal.proto.scsi;

/** The conditions that Blocklane reports or understands: sense key, ASC and ASCQ. */
public enum Sense {
    NO_SENSE(0x0, 0x00, 0x00),
    NOT_READY_MANUAL_INTERVENTION_REQUIRED(0x2, 0x04, 0x03),
    WRITE_ERROR(0x3, 0x0C, 0x00),
    UNRECOVERED_READ_ERROR(0x3, 0x11, 0x00),
    INTERNAL_TARGET_FAILURE(0x4, 0x44, 0x00),
    INVALID_FIELD_IN_COMMAND_INFORMATION_UNIT(0x5, 0x0E, 0x03),
    PARAMETER_LIST_LENGTH_ERROR(0x5, 0x1A, 0x00),
    INVALID_COMMAND_OPERATION_CODE(0x5, 0x20, 0x00),
    LOGICAL_BLOCK_ADDRESS_OUT_OF_RANGE(0x5, 0x21, 0x00),
    INVALID_FIELD_IN_CDB(0x5, 0x24, 0x00),
    LOGICAL_UNIT_NOT_SUPPORTED(0x5, 0x25, 0x00),
    INVALID_FIELD_IN_PARAMETER_LIST(0x5, 0x26, 0x00),
    SAVING_PARAMETERS_NOT_SUPPORTED(0x5, 0x39, 0x00),
    POWER_ON_OR_RESET_OCCURRED(0x6, 0x29, 0x00),
    BUS_DEVICE_RESET_OCCURRED(0x6, 0x29, 0x03),
    MODE_PARAMETERS_CHANGED(0x6, 0x2A, 0x01),
    REPORTED_LUNS_DATA_HAS_CHANGED(0x6, 0x3F, 0x0E),
    WRITE_PROTECTED(0x7, 0x27, 0x00),
    SPACE_ALLOCATION_FAILED(0x7, 0x27, 0x07);

    private final int key;
    private final int code;
    private final int qualifier;

    Sense(int key, int code, int qualifier) {
        this.key = key;
        this.code = code;
        this.qualifier = qualifier;
    }

    public SenseData data() {
        return new SenseData(key, code, qualifier, SenseData.NONE, SenseData.NONE);
    }
}
