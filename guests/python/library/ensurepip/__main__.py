import argparse
import ensurepip

parser = argparse.ArgumentParser(prog="python -m ensurepip")
parser.add_argument("--version", action="store_true")
parser.add_argument("--root")
# pip is there already, so these have nothing to change.
parser.add_argument("-v", "--verbose", action="count")
parser.add_argument("-U", "--upgrade", action="store_true")
parser.add_argument("--default-pip", action="store_true")
parser.add_argument("--user", action="store_true")
parser.add_argument("--altinstall", action="store_true")
options = parser.parse_args()
if options.version:
    print("pip", ensurepip.version())
else:
    ensurepip.bootstrap(root=options.root)
