"""`python -m verification`, in a checkout, is `pbaexact verify`."""

import sys

from pbaexact._cli.main import main

if __name__ == "__main__":
    sys.exit(main(["verify", *sys.argv[1:]]))
