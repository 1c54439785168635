# What .ci/run needs beside a JDK and Maven.
channels:
  - conda-forge
dependencies:
  - python=3.12
  # Linters
  - mypy=1.20.0
  - ruff=0.16.9
  - shellcheck=0.11.0
  # PySpark, and its client for Spark Connect
  - pyspark=4.1.2
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow=24.0.0
  - googleapis-common-protos=1.75.5
  - grpcio=1.78.1
  - grpcio-status=1.78.1
  - protobuf=6.33.5
  - zstandard=0.25.0
  # An S3 server
  - seaweedfs=4.18
  # Tests, notebooks and the wheel
  - pytest=9.1.1
  - ipykernel=7.4.0
  - matplotlib-base=3.11.2
  - nbclient=0.11.0
  - nbformat=5.11.1
  - scikit-learn=1.9.1
  - pip=26.2.1
  - python-build=1.6.1
  - setuptools=84.0.0
