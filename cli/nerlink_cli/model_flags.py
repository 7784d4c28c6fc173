"""The flags that say how the encoder runs."""

import argparse


def add_int8_flag(parser: argparse.ArgumentParser) -> None:
    summary = "run the encoder in int8 on the CPU, or never (default: wherever int8 is faster)"
    parser.add_argument("--int8", action=argparse.BooleanOptionalAction, help=summary)
