package io.blocklane.internal.verbs.rdmacore;

import java.nio.ByteBuffer;
import jnr.ffi.LibraryLoader;

/** The exported part of libibverbs. The calls of the data path are inline in C: see {@link Device}. */
public interface LibIbverbs {
    LibIbverbs CALLS = LibraryLoader.create(LibIbverbs.class).failImmediately().load("libibverbs.so.1");

    long ibv_get_device_list(long countOut);

    void ibv_free_device_list(long list);

    String ibv_get_device_name(long device);

    int ibv_query_device(long context, ByteBuffer attributes);

    int ibv_get_async_event(long context, long event);

    void ibv_ack_async_event(long event);

    String ibv_event_type_str(int type);

    long ibv_alloc_pd(long context);

    int ibv_dealloc_pd(long domain);

    long ibv_reg_mr(long domain, long address, long length, int access);

    int ibv_dereg_mr(long region);

    long ibv_create_comp_channel(long context);

    int ibv_destroy_comp_channel(long channel);

    long ibv_create_cq(long context, int entries, long userContext, long channel, int vector);

    int ibv_destroy_cq(long queue);

    int ibv_get_cq_event(long channel, long queueOut, long userContextOut);

    void ibv_ack_cq_events(long queue, int count);

    int ibv_modify_qp(long queuePair, ByteBuffer attributes, int mask);

    int ibv_query_qp(long queuePair, ByteBuffer attributes, int mask, ByteBuffer initialAttributes);

    String ibv_wc_status_str(int status);
}
