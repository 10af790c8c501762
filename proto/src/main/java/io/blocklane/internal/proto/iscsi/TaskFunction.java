package io.blocklane.internal.proto.iscsi;

/** The function codes and response codes of iSCSI's Task Management Function PDUs (RFC 7143). */
public interface TaskFunction {
    int ABORT_TASK = 1;
    int ABORT_TASK_SET = 2;
    int CLEAR_TASK_SET = 4;
    int LOGICAL_UNIT_RESET = 5;
    int TARGET_WARM_RESET = 6;
    int TARGET_COLD_RESET = 7;
    int TASK_REASSIGN = 8;

    int COMPLETE = 0;
    int NO_SUCH_TASK = 1;
    int NO_SUCH_LUN = 2;
    int NO_REASSIGNMENT = 4;
    int NOT_SUPPORTED = 5;
    int REJECTED = 255;
}
