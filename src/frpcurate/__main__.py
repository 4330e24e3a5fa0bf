from frpcurate.cli.main import main

main()
