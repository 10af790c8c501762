<configuration>
  <!-- These tests provoke errors by the hundred. Those that care about the log attach their own appender. -->
  <root level="INFO"/>
</configuration>
