package io.blocklane.system;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/**
 * Marks a test class that breaks or restarts real servers, and so waits for real timeouts. {@code scripts/test} leaves
 * such classes out, and {@code scripts/test faults} runs them.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@Tag("fault")
public @interface InjectsFaults {}
