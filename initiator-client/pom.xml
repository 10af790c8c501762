<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.blocklane</groupId>
    <artifactId>blocklane-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>blocklane-client</artifactId>
  <description>The Java initiator library</description>

  <dependencies>
    <dependency>
      <groupId>io.blocklane</groupId>
      <artifactId>blocklane-proto</artifactId>
    </dependency>
    <dependency>
      <groupId>io.blocklane</groupId>
      <artifactId>blocklane-verbs</artifactId>
    </dependency>
    <!-- It pins the names under which a server stores some of proto's types. A client runs without it. -->
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-annotations</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
