from gistgrid.cli import main

main()
