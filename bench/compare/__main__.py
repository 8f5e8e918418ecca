"""Times Sepset beside pyAgrum, and prints the tables of docs/performance.md.

FOLDER has BIF files under `networks`, and a folder with a `system.yaml` for each system under
`systems`. A system's unsectioned twin is its `whole.bif`, or the network of the same name. Systems
under `published` are only triangulated. Any BIF file may be gzipped. The section `short` runs the
`timing.csv` of cases beside a system, if it has one.
"""

import argparse
import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pyagrum as gum

from bench.compare import corpus, report
from bench.compare.sections import SECTIONS, Bench


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.compare", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--sections", nargs="*", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--only", nargs="+", metavar="NAME", help="networks and systems to measure")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--seed", type=int, help="for the cases; by default they are fresh")
    parser.add_argument("--results", type=Path, help="a JSON file that several runs add to")
    parser.add_argument("--plot", type=Path, help="an SVG or PNG file to draw the ratios in")
    arguments = parser.parse_args()
    if not any((arguments.folder / kind).is_dir() for kind in ("networks", "systems")):
        parser.error(f"{arguments.folder} has neither `networks` nor `systems` in it")
    if not (arguments.build / "bin" / "sepset").exists():
        parser.error(f"there is no bin/sepset in {arguments.build}; build it, or give --build")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    results: dict[str, report.Table] = {}
    if arguments.results and arguments.results.exists():
        results = json.loads(arguments.results.read_text())
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build, Path(scratch), arguments.seed)
        subjects = {
            "networks": corpus.networks(arguments.folder, bench.scratch),
            "systems": corpus.systems(arguments.folder, "systems", bench.scratch),
            "published": corpus.systems(arguments.folder, "published", bench.scratch),
        }
        for section in arguments.sections:
            measure, kinds = SECTIONS[section]
            for subject in (subject for kind in kinds for subject in subjects[kind]):
                if arguments.only and subject.name not in arguments.only:
                    continue
                print(f"{section}: {subject.name}", file=sys.stderr)
                try:
                    row = measure(bench, subject)
                except gum.GumException as error:
                    print(f"  skipped: {str(error).splitlines()[0]}", file=sys.stderr)
                    continue
                if row is None:
                    continue
                results.setdefault(section, {})[subject.name] = row
                if arguments.results:
                    arguments.results.write_text(json.dumps(results, indent=1))

    for section in arguments.sections or SECTIONS:
        if section in results:
            print(f"## {section}\n\n{report.markdown(results[section])}\n")
    if arguments.plot:
        report.plot(results, f"pyAgrum {version('pyagrum')}", arguments.plot)


if __name__ == "__main__":
    main()
