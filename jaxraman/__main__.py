"""``python -m jaxraman``."""

from jaxraman.cli import main

if __name__ == "__main__":
    main()
