import sys

from neuroplan.cli import main

sys.exit(main())
