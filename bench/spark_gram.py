"""Spark MLlib's X'X at 10M x 21 times the size given, on 2 cores, from cached rows: the best of five calls."""

import os
import sys
import time
from pathlib import Path

from pyspark import SparkConf, SparkContext

os.environ |= {"JAVA_HOME": str(Path(sys.prefix, "lib/jvm")), "SPARK_LOCAL_IP": "127.0.0.1"}
os.environ.setdefault("SPARK_HOME", str(Path(sys.modules["pyspark"].__path__[0])))
SETTINGS = {
    "spark.master": "local[2]",
    "spark.app.name": "gram",
    "spark.driver.memory": "5g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}

rows = int(1e7 * float(sys.argv[1]))
with SparkContext(conf=SparkConf().setAll(list(SETTINGS.items()))) as context:
    # The rows are made and cached in the JVM, so that none passes through Python.
    mllib = context._jvm.org.apache.spark.mllib
    vectors = mllib.random.RandomRDDs.uniformJavaVectorRDD(context._jsc, rows, 21, 2, 1).cache()
    matrix = mllib.linalg.distributed.RowMatrix(vectors.rdd(), vectors.count(), 21)
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        gram = matrix.computeGramianMatrix()
        seconds.append(time.perf_counter() - start)
    print(sum(gram.apply(k, k) for k in range(21)) / rows, min(seconds))
