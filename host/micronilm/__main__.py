from micronilm.cli.main import main

main()
