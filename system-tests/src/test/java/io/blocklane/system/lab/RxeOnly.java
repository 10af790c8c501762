package io.blocklane.system.lab;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/** A lab test that runs on Soft-RoCE alone, because it uses no RDMA, or something that iWARP lacks. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@Tag("rxe-only")
@interface RxeOnly {}
