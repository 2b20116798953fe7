from azlite.cli import main

main()
