<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.gemmgrid</groupId>
    <artifactId>gemmgrid-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>gemmgrid-spark-plugin</artifactId>
  <description>The public API, the algorithms, the Spark runtime, file formats and the command line.</description>

  <dependencies>
    <dependency>
      <groupId>dev.gemmgrid</groupId>
      <artifactId>gemmgrid-native-bridge</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
      <version>4.7.7</version>
    </dependency>
    <dependency>
      <groupId>ch.randelshofer</groupId>
      <artifactId>fastdoubleparser</artifactId>
      <version>2.0.1</version>
    </dependency>
    <!-- ICU's charset detector on its own. Spark 3.5 has no ICU. -->
    <dependency>
      <groupId>com.sigpwned</groupId>
      <artifactId>chardet4j</artifactId>
      <version>75.1.2</version>
    </dependency>
    <!-- What these two bring along is for other formats than SVG. -->
    <dependency>
      <groupId>org.knowm.xchart</groupId>
      <artifactId>xchart</artifactId>
      <version>3.8.8</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.xmlgraphics</groupId>
      <artifactId>batik-svggen</artifactId>
      <version>1.19</version>
      <exclusions>
        <exclusion>
          <groupId>org.apache.xmlgraphics</groupId>
          <artifactId>xmlgraphics-commons</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.apache.xmlgraphics</groupId>
          <artifactId>batik-shared-resources</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.13</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <!-- Python imports from a jar as from any zip file. -->
      <resource>
        <directory>src/main/python</directory>
        <includes>
          <include>gemmgrid/**/*.py</include>
          <include>gemmgrid/py.typed</include>
          <include>dev/**/*.py</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <forkCount>2</forkCount>
          <!-- What Spark and Kryo need opened; the tests are too short for the optimizing compiler. -->
          <argLine>
            --add-opens=java.base/java.lang.invoke=ALL-UNNAMED
            --add-opens=java.base/java.nio=ALL-UNNAMED
            --add-opens=java.base/java.util=ALL-UNNAMED
            --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
            -Xmx2g -XX:TieredStopAtLevel=1
          </argLine>
        </configuration>
      </plugin>
      <!-- bin/gemmgrid runs on these jars where no Spark is installed. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <id>embedded-spark</id>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>provided</includeScope>
              <outputDirectory>${project.build.directory}/spark-home/jars</outputDirectory>
              <silent>true</silent>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- The public API, which the bundles publish as their Javadoc. -->
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <version>3.12.0</version>
        <executions>
          <execution>
            <phase>verify</phase>
            <goals>
              <goal>javadoc-no-fork</goal>
            </goals>
            <configuration>
              <sourceFileIncludes>
                <include>dev/gemmgrid/*.java</include>
                <include>dev/gemmgrid/ml/*.java</include>
              </sourceFileIncludes>
              <doctitle>gemmgrid ${project.version}</doctitle>
              <windowtitle>gemmgrid ${project.version}</windowtitle>
              <doclint>all,-missing</doclint>
              <detectOfflineLinks>false</detectOfflineLinks>
              <notimestamp>true</notimestamp>
              <quiet>true</quiet>
              <additionalJOption>-J-XX:TieredStopAtLevel=1</additionalJOption>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- Fails if code written or compiled against the last release would break. -->
      <plugin>
        <groupId>com.github.siom79.japicmp</groupId>
        <artifactId>japicmp-maven-plugin</artifactId>
        <version>0.27.0</version>
        <configuration>
          <oldVersion>
            <file>
              <!-- The release's public classes, as compatibility/record takes them from a commit. -->
              <path>${project.basedir}/compatibility/public-api.jar</path>
            </file>
          </oldVersion>
          <newVersion>
            <file>
              <path>${project.build.directory}/${project.build.finalName}.jar</path>
            </file>
          </newVersion>
          <parameter>
            <includes>
              <include>dev.gemmgrid</include>
              <include>dev.gemmgrid.ml</include>
              <include>dev.gemmgrid.sql.GemmGridExtensions</include>
            </includes>
            <includeExclusively>true</includeExclusively>
            <!-- Each deliberate break goes here, with its reason, and into CHANGELOG.md:
                 <exclude>dev.gemmgrid.Type#method(java.lang.String)</exclude> -->
            <excludes/>
            <onlyModified>true</onlyModified>
            <breakBuildOnBinaryIncompatibleModifications>true</breakBuildOnBinaryIncompatibleModifications>
            <breakBuildOnSourceIncompatibleModifications>true</breakBuildOnSourceIncompatibleModifications>
            <skipHtmlReport>true</skipHtmlReport>
            <skipXmlReport>true</skipXmlReport>
          </parameter>
        </configuration>
        <executions>
          <execution>
            <id>released-api</id>
            <phase>verify</phase>
            <goals>
              <goal>cmp</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
