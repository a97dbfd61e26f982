import sys

from cardio_dl.cli.evaluate import main

if __name__ == "__main__":
    main(sys.argv[1:])
