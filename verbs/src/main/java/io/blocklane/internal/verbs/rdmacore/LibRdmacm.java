package io.blocklane.internal.verbs.rdmacore;

import java.nio.ByteBuffer;
import jnr.ffi.LibraryLoader;

/** Bindings to librdmacm. A call that fails returns -1 or null, and sets errno. */
public interface LibRdmacm {
    LibRdmacm CALLS = LibraryLoader.create(LibRdmacm.class).failImmediately().load("librdmacm.so.1");

    long rdma_create_event_channel();

    long rdma_get_devices(long countOut);

    void rdma_free_devices(long list);

    int rdma_get_cm_event(long channel, ByteBuffer eventOut);

    int rdma_ack_cm_event(long event);

    String rdma_event_str(int type);

    int rdma_create_id(long channel, ByteBuffer idOut, long userContext, int portSpace);

    int rdma_destroy_id(long id);

    int rdma_set_option(long id, int level, int name, ByteBuffer value, long length);

    int rdma_bind_addr(long id, ByteBuffer address);

    int rdma_listen(long id, int backlog);

    int rdma_resolve_addr(long id, long source, ByteBuffer destination, int timeoutMillis);

    int rdma_resolve_route(long id, int timeoutMillis);

    int rdma_create_qp(long id, long domain, ByteBuffer attributes);

    void rdma_destroy_qp(long id);

    int rdma_connect(long id, ByteBuffer parameters);

    int rdma_accept(long id, ByteBuffer parameters);

    int rdma_reject(long id, ByteBuffer privateData, byte length);

    int rdma_notify(long id, int event);

    int rdma_disconnect(long id);
}
