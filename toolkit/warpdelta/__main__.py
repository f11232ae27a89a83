from warpdelta.cli.main import main

main()
