<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.blocklane</groupId>
    <artifactId>blocklane-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>blocklane-admin-api</artifactId>
  <description>The records of the REST API, and its client</description>

  <dependencies>
    <dependency>
      <groupId>io.blocklane</groupId>
      <artifactId>blocklane-proto</artifactId>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
  </dependencies>
</project>
