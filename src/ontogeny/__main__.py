"""`python -m ontogeny`."""

import sys

from ontogeny.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
