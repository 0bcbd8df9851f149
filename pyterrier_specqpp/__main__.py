"""`python -m pyterrier_specqpp` is `specqpp`."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
