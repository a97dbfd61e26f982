"""`python -m cardio_dl` is `cardio-dl`."""

from cardio_dl.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
