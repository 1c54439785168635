"""Runs each contender in a new process, and leaves a Markdown table in the file of results."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from whole_jobs.contenders import DEPLOYMENTS, PEERS, Contest, Line, known_jobs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="jobs")
    parser.add_argument("results", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    for flag in ("--size", "--warmups", "--repeats"):
        parser.add_argument(flag, type=int, required=True)
    # The first job is also the first call of each application.
    jobs = sorted(known_jobs(), key=lambda name: name != "covariance")
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument(
        "--on", nargs="+", choices=[*DEPLOYMENTS, PEERS], default=["local", "executor", PEERS]
    )
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--contender", help="times this one, in this process")
    return parser.parse_args()


def cell(line: Line, best_peer: float | None) -> str:
    if line.failed or line.skipped:
        return (line.failed or line.skipped).replace("|", "/")
    if line.who not in DEPLOYMENTS:
        return f"{line.median:.3f}" + f" ({line.who})" * (line.who != "peer")
    ratio = f", {best_peer / line.median:.2f}x" if best_peer else ""
    return f"{line.median:.3f}{ratio} ({line.split})"


def markdown(lines: list[Line], jobs: list[str]) -> str:
    deployments = [who for who in DEPLOYMENTS if any(line.who == who for line in lines)]
    heads = ["Job", *(f"{who.capitalize()}, s" for who in [*deployments, "peer", "floor"])]
    rows = [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
    for job in jobs:
        own = [line for line in lines if line.job == job]
        peers = [line for line in own if line.who not in DEPLOYMENTS and not line.is_floor]
        best = min((line.median for line in peers if not line.failed), default=None)
        columns = [[line for line in own if line.who == who] for who in deployments]
        columns += [peers, [line for line in own if line.is_floor]]
        cells = ["; ".join(cell(line, best) for line in column) for column in columns]
        rows.append(f"| {' | '.join([job, *cells])} |")
    rows.append("")
    for who in DEPLOYMENTS:
        for first in [line for line in lines if line.who == who and line.runs][:1]:
            rows.append(
                f"- The first call of a fresh application ({first.job}, {who}) "
                f"took {first.runs[0]:.2f} s."
            )
    return "\n".join(rows)


def main() -> int:
    arguments = parse_arguments()
    if arguments.contender:
        Contest(arguments).run(arguments.contender)
        return 0
    arguments.data.mkdir(parents=True, exist_ok=True)
    arguments.results.touch()
    command = [sys.executable, "-m", "whole_jobs", *sys.argv[1:]]
    statuses = [subprocess.call([*command, f"--contender={who}"]) for who in arguments.on]
    lines = [Line(**json.loads(text)) for text in arguments.results.read_text().splitlines()]
    arguments.results.write_text(markdown(lines, arguments.jobs))
    return int(any(statuses) or any(line.failed for line in lines))


if __name__ == "__main__":
    sys.exit(main())
