"""Replay torch's op_db, module_db and optim_db through the converter. See tests/conformance/README.md."""

import argparse
import re
import sys
from collections import Counter

from conformance import names, report, sweep, trials


def describe(name, outcome, groups):
    """One line for an entry that has faults, and an example of each of its first `groups` kinds of fault."""
    counts = Counter(f"{trial.tier} {fault[0]}" for trial, fault in outcome.faults())
    lines = [f"{name}: {', '.join(f'{count} {kind}' for kind, count in counts.items())} of {len(outcome.results)}"]
    alike = {}
    for trial, (kind, message) in sorted(outcome.faults(), key=lambda pair: trials.TIERS.index(pair[0].tier)):
        gist = re.sub(r"\d+ of \d+ differ.*|[\d, ]+", "", message, flags=re.DOTALL)[:70]
        alike.setdefault((trial.tier, kind, gist), []).append((trial, message))
    for (tier, kind, _), found in list(alike.items())[:groups]:
        trial, message = min(found, key=lambda pair: (pair[0].variation != "sample", len(str(pair[0]))))
        spread = "/".join(dict.fromkeys(part for each, _ in found for part in (each.dtype, each.variation, each.form)))
        lines += [f"  {len(found)} {tier} {kind} ({spread}): {' '.join(message.split())}", f"      {str(trial)[:330]}"]
    return "\n".join(lines)


def _arguments():
    parser = argparse.ArgumentParser(prog="sweep_api.py", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="entries such as add, 'linalg.*' or nn.Conv2d; all by default")
    parser.add_argument("-v", action="count", default=0, help="show examples of the faults; twice for all kinds")
    parser.add_argument("--tier", action="append", choices=trials.TIERS, help="only this tier; may be repeated")
    parser.add_argument("--limit", type=int, help="replay a seeded slice of this many trials for each entry")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="leave these entries out")
    parser.add_argument("--unexercised", nargs="+", metavar="PREFIX", help="list the names that no test reaches")
    parser.add_argument("--python", default=sys.executable, help="replay with the Paddle of another interpreter")
    parser.add_argument("--report", action="store_true", help="run everything, and rewrite the figures and evidence")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="processes to use")
    return parser, parser.parse_args()


def main():
    parser, options = _arguments()
    corpus = sweep.Corpus()
    if options.unexercised:
        print(*names.unexercised(corpus, options.unexercised, options.jobs))
        return
    try:
        skipped = corpus.matching(options.skip) if options.skip else []
        entries = [name for name in corpus.matching(options.patterns) if name not in skipped]
    except LookupError as error:
        parser.error(str(error))

    def choose(name, found):
        return trials.seeded_slice(
            [each for each in found if each.tier in (options.tier or trials.TIERS)], options.limit, name
        )

    if not options.report:
        outcomes = sweep.replay(corpus, entries, choose, options.jobs, options.python)
    elif options.patterns or options.skip or options.tier or options.limit or options.python != sys.executable:
        parser.error("--report runs every trial on this interpreter, and takes only -j and -v")
    else:
        outcomes = report.write(corpus, options.jobs)
    for name, outcome in outcomes.items():
        if outcome.faults():
            print(describe(name, outcome, (0, 5, None)[min(options.v, 2)]))
    for tier in options.tier or trials.TIERS:
        tried = [each for each in outcomes.values() if any(trial.tier == tier for trial, _ in each.results)]
        if tried:
            print(
                f"{tier}: {sum(not each.faults(tier) for each in tried)} of {len(tried)} entries agree on every trial"
            )
    sys.exit(any(outcome.faults() for outcome in outcomes.values()))


if __name__ == "__main__":
    main()
