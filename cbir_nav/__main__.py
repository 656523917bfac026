"""`python -m cbir_nav` is the `cbir-nav` command."""

from cbir_nav.cli.main import main

if __name__ == "__main__":
    main()
