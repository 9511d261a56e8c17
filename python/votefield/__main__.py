"""``python -m votefield``, which is the ``votefield`` command."""

import sys

from ._cli import main

sys.exit(main())
