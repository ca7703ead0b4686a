"""`fim-spark recommend` as a Spark job: scripts/submit.sh [spark-submit options] jobs/recommend.py [flags]"""

from fim_spark.cli.main import main

if __name__ == "__main__":
    main("recommend")
