package io.blocklane.system.lab;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A test that needs a real RDMA stack, or root over a machine of its own. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@Tag("lab")
@ExtendWith(InLab.Condition.class)
@interface InLab {
    final class Condition implements ExecutionCondition {
        @Override
        public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
            if (Lab.ADDRESS != null) {
                return ConditionEvaluationResult.enabled("in the lab");
            }
            System.out.println(
                    "LEFT OUT: " + context.getDisplayName() + " needs the RDMA lab; scripts/test runs it there");
            return ConditionEvaluationResult.disabled("needs the RDMA lab");
        }
    }
}
