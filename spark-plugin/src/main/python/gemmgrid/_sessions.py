"""Chooses the back end for a session."""

import pyspark
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from gemmgrid._backend import Backend, is_connect
from gemmgrid._errors import GemmGridError


def session_or_active(session: SparkSession | None) -> SparkSession:
    if session is None:
        try:
            return SparkSession.active()
        except PySparkRuntimeError:
            message = "There is no Spark session. Start one with SparkSession.builder."
            raise GemmGridError(message) from None
    if not isinstance(session, SparkSession) and not is_connect(session):
        raise TypeError(f"session must be a SparkSession, not {type(session).__name__}.")
    return session


def backend_for(session: SparkSession | None) -> Backend:
    session = session_or_active(session)
    if is_connect(session):
        if pyspark.__version__.startswith("3."):
            raise GemmGridError(
                f"On Spark Connect, gemmgrid needs PySpark 4, not {pyspark.__version__}."
            )
        # Its imports need gRPC, which a classic installation may lack.
        from gemmgrid._connect import ConnectBackend

        return ConnectBackend(session)
    # And these need Py4J, which a client of Connect may lack.
    from gemmgrid._classic import ClassicBackend

    return ClassicBackend(session)


def is_data_frame(data: object) -> bool:
    # In PySpark 3.5, the DataFrames of classic Spark and of Connect have no common class.
    return hasattr(type(data), "sparkSession")


def data_frame(name: str, data: DataFrame) -> DataFrame:
    if not is_data_frame(data):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
        raise TypeError(f"{name} must be a Spark DataFrame, not {kind}.")
    return data
