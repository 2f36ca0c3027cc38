from mvjax.cli import main

main()
