package io.blocklane.internal.verbs.rdmacore;

import io.blocklane.internal.os.C;

/** The struct layouts and constants of rdma-core on 64-bit Linux. */
final class Abi {
    private Abi() {}

    interface Context {
        @C("sizeof(struct ibv_context)")
        int SIZE = 328;

        @C("offsetof(struct ibv_context, device)")
        int DEVICE = 0;

        @C("offsetof(struct ibv_context, ops.poll_cq)")
        int POLL_CQ = 96;

        @C("offsetof(struct ibv_context, ops.req_notify_cq)")
        int REQ_NOTIFY_CQ = 104;

        @C("offsetof(struct ibv_context, ops.post_send)")
        int POST_SEND = 208;

        @C("offsetof(struct ibv_context, ops.post_recv)")
        int POST_RECV = 216;

        @C("offsetof(struct ibv_context, cmd_fd)")
        int COMMAND_FD = 264;

        @C("offsetof(struct ibv_context, async_fd)")
        int ASYNC_FD = 268;

        @C("offsetof(struct ibv_context, num_comp_vectors)")
        int COMPLETION_VECTORS = 272;
    }

    interface DeviceInfo {
        @C("sizeof(struct ibv_device)")
        int SIZE = 664;

        @C("offsetof(struct ibv_device, transport_type)")
        int TRANSPORT = 20;

        @C("IBV_TRANSPORT_IWARP")
        int IWARP = 1;
    }

    interface DeviceAttr {
        @C("sizeof(struct ibv_device_attr)")
        int SIZE = 232;

        @C("offsetof(struct ibv_device_attr, max_qp_wr)")
        int MAX_QP_WR = 112;

        @C("offsetof(struct ibv_device_attr, device_cap_flags)")
        int CAPABILITIES = 116;

        @C("IBV_DEVICE_MEM_MGT_EXTENSIONS")
        int MEMORY_EXTENSIONS = 1 << 21;

        @C("offsetof(struct ibv_device_attr, max_cqe)")
        int MAX_CQE = 132;

        @C("offsetof(struct ibv_device_attr, max_qp_rd_atom)")
        int MAX_RESPONDER_READS = 144;

        @C("offsetof(struct ibv_device_attr, max_qp_init_rd_atom)")
        int MAX_INITIATOR_READS = 156;
    }

    interface AsyncEvent {
        @C("sizeof(struct ibv_async_event)")
        int SIZE = 16;

        @C("offsetof(struct ibv_async_event, element)")
        int ELEMENT = 0;

        @C("offsetof(struct ibv_async_event, event_type)")
        int TYPE = 8;

        @C("IBV_EVENT_CQ_ERR")
        int CQ_ERROR = 0;

        @C("IBV_EVENT_QP_FATAL")
        int QP_FATAL = 1;

        @C("IBV_EVENT_QP_REQ_ERR")
        int QP_REQUEST_ERROR = 2;

        @C("IBV_EVENT_QP_ACCESS_ERR")
        int QP_ACCESS_ERROR = 3;

        @C("IBV_EVENT_COMM_EST")
        int COMMUNICATION_ESTABLISHED = 4;

        @C("IBV_EVENT_DEVICE_FATAL")
        int DEVICE_FATAL = 8;

        @C("IBV_EVENT_PORT_ACTIVE")
        int PORT_ACTIVE = 9;

        @C("IBV_EVENT_PORT_ERR")
        int PORT_ERROR = 10;
    }

    interface Mr {
        @C("sizeof(struct ibv_mr)")
        int SIZE = 48;

        @C("offsetof(struct ibv_mr, lkey)")
        int LKEY = 36;

        @C("offsetof(struct ibv_mr, rkey)")
        int RKEY = 40;

        @C("IBV_ACCESS_LOCAL_WRITE")
        int LOCAL_WRITE = 1;

        @C("IBV_ACCESS_REMOTE_WRITE")
        int REMOTE_WRITE = 2;

        @C("IBV_ACCESS_REMOTE_READ")
        int REMOTE_READ = 4;
    }

    interface CompChannel {
        @C("sizeof(struct ibv_comp_channel)")
        int SIZE = 16;

        @C("offsetof(struct ibv_comp_channel, fd)")
        int FD = 8;
    }

    interface QpInitAttr {
        @C("sizeof(struct ibv_qp_init_attr)")
        int SIZE = 64;

        @C("offsetof(struct ibv_qp_init_attr, send_cq)")
        int SEND_CQ = 8;

        @C("offsetof(struct ibv_qp_init_attr, recv_cq)")
        int RECV_CQ = 16;

        @C("offsetof(struct ibv_qp_init_attr, cap.max_send_wr)")
        int MAX_SEND_WR = 32;

        @C("offsetof(struct ibv_qp_init_attr, cap.max_recv_wr)")
        int MAX_RECV_WR = 36;

        @C("offsetof(struct ibv_qp_init_attr, cap.max_send_sge)")
        int MAX_SEND_SGE = 40;

        @C("offsetof(struct ibv_qp_init_attr, cap.max_recv_sge)")
        int MAX_RECV_SGE = 44;

        @C("offsetof(struct ibv_qp_init_attr, cap.max_inline_data)")
        int MAX_INLINE = 48;

        @C("offsetof(struct ibv_qp_init_attr, qp_type)")
        int TYPE = 52;

        @C("IBV_QPT_RC")
        int RELIABLE_CONNECTED = 2;
    }

    interface QpAttr {
        @C("sizeof(struct ibv_qp_attr)")
        int SIZE = 144;

        @C("offsetof(struct ibv_qp_attr, qp_state)")
        int STATE = 0;

        @C("offsetof(struct ibv_qp_attr, dest_qp_num)")
        int PEER_NUMBER = 28;

        @C("offsetof(struct ibv_qp_attr, ah_attr.grh.traffic_class)")
        int TRAFFIC_CLASS = 78;

        @C("offsetof(struct ibv_qp_attr, ah_attr.sl)")
        int SERVICE_LEVEL = 82;

        @C("IBV_QP_AV | IBV_QP_DEST_QPN")
        int MASK_ROUTE = 0x100080;

        @C("IBV_QP_STATE")
        int MASK_STATE = 1;

        @C("IBV_QPS_ERR")
        int STATE_ERROR = 6;
    }

    interface Sge {
        @C("sizeof(struct ibv_sge)")
        int SIZE = 16;

        @C("offsetof(struct ibv_sge, addr)")
        int ADDRESS = 0;

        @C("offsetof(struct ibv_sge, length)")
        int LENGTH = 8;

        @C("offsetof(struct ibv_sge, lkey)")
        int LKEY = 12;
    }

    /**
     * The leading fields that send and receive work requests share. If the two structs disagree on an offset, the C
     * expression evaluates to -1.
     */
    interface Wr {
        @C("SAME_OFFSET(ibv_send_wr, ibv_recv_wr, wr_id)")
        int ID = 0;

        @C("SAME_OFFSET(ibv_send_wr, ibv_recv_wr, next)")
        int NEXT = 8;

        @C("SAME_OFFSET(ibv_send_wr, ibv_recv_wr, sg_list)")
        int SG_LIST = 16;

        @C("SAME_OFFSET(ibv_send_wr, ibv_recv_wr, num_sge)")
        int SGE_COUNT = 24;

        @C("sizeof(struct ibv_recv_wr)")
        int RECV_SIZE = 32;
    }

    interface SendWr {
        @C("sizeof(struct ibv_send_wr)")
        int SIZE = 128;

        @C("offsetof(struct ibv_send_wr, opcode)")
        int OPCODE = 28;

        @C("offsetof(struct ibv_send_wr, send_flags)")
        int FLAGS = 32;

        @C("offsetof(struct ibv_send_wr, wr.rdma.remote_addr)")
        int REMOTE_ADDRESS = 40;

        @C("offsetof(struct ibv_send_wr, wr.rdma.rkey)")
        int RKEY = 48;

        @C("IBV_WR_RDMA_WRITE")
        int WRITE = 0;

        @C("IBV_WR_SEND")
        int SEND = 2;

        @C("IBV_WR_SEND_WITH_INV")
        int SEND_WITH_INVALIDATE = 9;

        @C("offsetof(struct ibv_send_wr, invalidate_rkey)")
        int KEY_TO_INVALIDATE = 36;

        @C("IBV_WR_RDMA_READ")
        int READ = 4;

        @C("IBV_SEND_SIGNALED")
        int SIGNALLED = 2;

        @C("IBV_SEND_INLINE")
        int INLINE = 8;
    }

    interface Wc {
        @C("sizeof(struct ibv_wc)")
        int SIZE = 48;

        @C("offsetof(struct ibv_wc, wr_id)")
        int ID = 0;

        @C("offsetof(struct ibv_wc, status)")
        int STATUS = 8;

        @C("offsetof(struct ibv_wc, byte_len)")
        int LENGTH = 20;

        @C("IBV_WC_SUCCESS")
        int SUCCESS = 0;

        @C("IBV_WC_LOC_LEN_ERR")
        int LOCAL_LENGTH_ERROR = 1;

        @C("IBV_WC_WR_FLUSH_ERR")
        int FLUSHED = 5;

        @C("IBV_WC_REM_ACCESS_ERR")
        int REMOTE_ACCESS_ERROR = 10;

        @C("IBV_WC_RETRY_EXC_ERR")
        int RETRIES_EXCEEDED = 12;
    }

    interface EventChannel {
        @C("sizeof(struct rdma_event_channel)")
        int SIZE = 4;

        @C("offsetof(struct rdma_event_channel, fd)")
        int FD = 0;
    }

    interface CmId {
        @C("sizeof(struct rdma_cm_id)")
        int SIZE = 416;

        @C("offsetof(struct rdma_cm_id, verbs)")
        int VERBS = 0;

        @C("offsetof(struct rdma_cm_id, qp)")
        int QP = 24;

        @C("offsetof(struct rdma_cm_id, route.addr.src_addr)")
        int LOCAL_ADDRESS = 32;

        @C("offsetof(struct rdma_cm_id, route.addr.dst_addr)")
        int PEER_ADDRESS = 160;

        @C("RDMA_PS_TCP")
        int PORT_SPACE_TCP = 0x106;

        @C("RDMA_OPTION_ID")
        int OPTION_LEVEL = 0;

        @C("RDMA_OPTION_ID_TOS")
        int OPTION_TYPE_OF_SERVICE = 0;

        @C("RDMA_OPTION_ID_REUSEADDR")
        int OPTION_REUSE_ADDRESS = 1;
    }

    interface ConnParam {
        @C("sizeof(struct rdma_conn_param)")
        int SIZE = 24;

        @C("offsetof(struct rdma_conn_param, private_data)")
        int DATA = 0;

        @C("offsetof(struct rdma_conn_param, private_data_len)")
        int DATA_LENGTH = 8;

        @C("offsetof(struct rdma_conn_param, responder_resources)")
        int RESPONDER_RESOURCES = 9;

        @C("offsetof(struct rdma_conn_param, initiator_depth)")
        int INITIATOR_DEPTH = 10;

        @C("offsetof(struct rdma_conn_param, retry_count)")
        int RETRY_COUNT = 12;

        @C("offsetof(struct rdma_conn_param, rnr_retry_count)")
        int RNR_RETRY_COUNT = 13;
    }

    interface Event {
        @C("sizeof(struct rdma_cm_event)")
        int SIZE = 80;

        @C("offsetof(struct rdma_cm_event, id)")
        int ID = 0;

        @C("offsetof(struct rdma_cm_event, listen_id)")
        int LISTEN_ID = 8;

        @C("offsetof(struct rdma_cm_event, event)")
        int TYPE = 16;

        @C("offsetof(struct rdma_cm_event, status)")
        int STATUS = 20;

        @C("offsetof(struct rdma_cm_event, param.conn)")
        int CONN_PARAM = 24;

        @C("RDMA_CM_EVENT_ADDR_RESOLVED")
        int ADDRESS_RESOLVED = 0;

        @C("RDMA_CM_EVENT_ROUTE_RESOLVED")
        int ROUTE_RESOLVED = 2;

        @C("RDMA_CM_EVENT_CONNECT_REQUEST")
        int CONNECT_REQUEST = 4;

        @C("RDMA_CM_EVENT_REJECTED")
        int REJECTED = 8;

        @C("RDMA_CM_EVENT_ESTABLISHED")
        int ESTABLISHED = 9;

        @C("RDMA_CM_EVENT_DISCONNECTED")
        int DISCONNECTED = 10;

        @C("RDMA_CM_EVENT_DEVICE_REMOVAL")
        int DEVICE_REMOVAL = 11;

        @C("RDMA_CM_EVENT_ADDR_CHANGE")
        int ADDRESS_CHANGE = 14;

        @C("RDMA_CM_EVENT_TIMEWAIT_EXIT")
        int TIMEWAIT_EXIT = 15;
    }

    interface Sockaddr {
        @C("sizeof(struct sockaddr_in6)")
        int SIZE = 28;

        @C("offsetof(struct sockaddr, sa_family)")
        int FAMILY = 0;

        @C("offsetof(struct sockaddr_in, sin_port)")
        int V4_PORT = 2;

        @C("offsetof(struct sockaddr_in, sin_addr)")
        int V4_ADDRESS = 4;

        @C("sizeof(struct in_addr)")
        int V4_LENGTH = 4;

        @C("offsetof(struct sockaddr_in6, sin6_port)")
        int V6_PORT = 2;

        @C("offsetof(struct sockaddr_in6, sin6_addr)")
        int V6_ADDRESS = 8;

        @C("sizeof(struct in6_addr)")
        int V6_LENGTH = 16;

        @C("offsetof(struct sockaddr_in6, sin6_scope_id)")
        int V6_SCOPE = 24;

        @C("AF_INET")
        short INET = 2;

        @C("AF_INET6")
        short INET6 = 10;
    }
}
