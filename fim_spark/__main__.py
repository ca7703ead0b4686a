from fim_spark.cli.main import main

main()
