from sedadapt.cli import main

main()
