package io.blocklane.internal.cli;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.filter.Filter;
import ch.qos.logback.core.spi.ContextAwareBase;
import ch.qos.logback.core.spi.FilterReply;
import java.util.HashMap;
import java.util.Map;
import org.slf4j.Logger;

/** Sends the log to standard error. This is code because parsing an XML configuration would slow every start. */
public final class LogSetup extends ContextAwareBase implements Configurator {
    private static final String RATIS = "org.apache.ratis";

    @Override
    public ExecutionStatus configure(LoggerContext loggers) {
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setContext(loggers);
        encoder.setPattern("%d{yyyy-MM-dd HH:mm:ss.SSS} %-5level %msg%n");
        encoder.start();
        ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
        console.setContext(loggers);
        console.setTarget("System.err");
        console.setEncoder(encoder);
        console.addFilter(new RatisThrottle());
        console.start();
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.WARN);
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(console);
        Level level = Level.toLevel(System.getenv("BLOCKLANE_LOG_LEVEL"), Level.INFO);
        loggers.getLogger("io.blocklane").setLevel(level);
        // Ratis warns of each heartbeat that a dead node misses, so only its errors are shown.
        loggers.getLogger(RATIS).setLevel(level.isGreaterOrEqual(Level.INFO) ? Level.ERROR : Level.INFO);
        return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
    }

    /** Ratis repeats an error for every request that hits it, so each Ratis logger may log one per interval. */
    private static final class RatisThrottle extends Filter<ILoggingEvent> {
        private static final long INTERVAL_MILLIS = 10_000;

        private final Map<String, Long> lastShown = new HashMap<>();

        @Override
        public synchronized FilterReply decide(ILoggingEvent event) {
            if (event.getLevel() != Level.ERROR || !event.getLoggerName().startsWith(RATIS)) {
                return FilterReply.NEUTRAL;
            }
            if (Math.abs(event.getTimeStamp() - lastShown.getOrDefault(event.getLoggerName(), 0L)) < INTERVAL_MILLIS) {
                return FilterReply.DENY;
            }
            lastShown.put(event.getLoggerName(), event.getTimeStamp());
            return FilterReply.NEUTRAL;
        }
    }
}
