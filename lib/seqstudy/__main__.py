from seqstudy.cli import main

main()
