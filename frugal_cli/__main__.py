from frugal_cli.main import main

main(prog_name="frugal")
