"""Fetch Kafka's jars once, into the user's cache."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

# 4.3.0 to 4.4.0 can leave a committed transaction open for good after a crash (KAFKA-20734).
VERSION = os.environ.get("KAFKA_VERSION") or "4.2.2"
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>"""
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streambayes"
JARS = CACHE / f"kafka-{VERSION}"


def missing_tools():
    """Why Kafka cannot run here, or None if it can."""
    needed = ["java"] if JARS.exists() else ["java", "mvn"]
    absent = [tool for tool in needed if not shutil.which(tool)]
    if absent:
        return f"Apache Kafka needs Java 17+ and Maven; not on PATH: {', '.join(absent)}"
    return None


def classpath():
    if not JARS.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            Path(scratch, "pom.xml").write_text(POM)
            command = ["mvn", "--quiet", "--batch-mode", COPY, "-DoutputDirectory=jars"]
            subprocess.run(command, cwd=scratch, check=True)
            if not JARS.exists():
                Path(scratch, "jars").rename(JARS)
    return f"{JARS}/*"


def compile_plugins(folder):
    """The classes of `plugins/`, which make a broker behave as managed clusters do."""
    sources = Path(__file__).with_name("plugins").glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", classpath(), "-d", folder, *sources], check=True)
