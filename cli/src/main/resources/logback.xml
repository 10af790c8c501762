<configuration>
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{yyyy-MM-dd HH:mm:ss.SSS} %-5level %msg%n</pattern>
    </encoder>
  </appender>
  <logger name="io.blocklane" level="${BLOCKLANE_LOG_LEVEL:-INFO}"/>
  <root level="WARN">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
