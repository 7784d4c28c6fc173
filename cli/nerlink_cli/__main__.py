import sys

from nerlink_cli.main import main

sys.exit(main())
