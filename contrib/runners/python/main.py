"""Runs a Python function as a bullpen processor, in pool or fork mode.

Started as: python3 main.py PRELOAD [FOLDER/]MODULE:FUNCTION [ARGUMENT...]
PRELOAD may be empty.
"""

import os
import sys

# multiprocessing imports this file again in each process that it spawns.
if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    path = [folder for folder in sys.path if folder != here]
    no_bytecode = sys.dont_write_bytecode

    sys.path[:], sys.dont_write_bytecode = [here, *path], True
    from bullpen_runner.process import main

    sys.path[:], sys.dont_write_bytecode = path, no_bytecode
    main()
