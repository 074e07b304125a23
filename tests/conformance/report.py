"""Run everything, and write the evidence, the known exceptions and the figures in the manual."""

import re
from collections import Counter

from conformance import counterparts, evidence, exceptions, judge, names, native_rules, native_share, sweep
from harness import tools

PAGE = tools.ROOT / "docs/coverage.md"
TABLES = {
    "op_db": "`op_db` functions and methods",
    "module_db": "`module_db` modules",
    "optim_db": "`optim_db` optimizers",
}
OUTER_TIERS = {
    "half": "float16 and bfloat16",
    "complex": "complex64",
    "second": "Second derivatives",
    "views": "A write to the result",
    "stress": "Stress on functions with a native case",
}


def _row(label, outcomes, tier):
    tried = [[fault for trial, fault in each.results if trial.tier == tier] for each in outcomes]
    kinds = [{fault[0] for fault in faults if fault} for faults in tried if faults]
    crash = sum("crash" in each for each in kinds)
    silent = sum("crash" not in each and bool(each - set(judge.LOUD)) for each in kinds)
    agree = sum(not each for each in kinds)
    cells = (
        len(kinds),
        sum(map(len, tried)),
        f"{agree} ({agree / len(kinds):.1%})",
        len(kinds) - agree - silent - crash,
    )
    return f"| {label} | {cells[0]} | {cells[1]:,} | {cells[2]} | {cells[3]} | {silent} | {crash} |"


def _agreement(index, outcomes):
    rows = ["| | Entries | Trials | Agree on every trial | Raise on some | Differ silently | Crash |", "|---" * 7 + "|"]
    for table, label in TABLES.items():
        rows.append(
            _row(label, [each for name, each in outcomes.items() if index["entries"].get(name) == table], "core")
        )
    rows.append(_row("**All three**", outcomes.values(), "core"))
    return "\n".join(rows + [_row(label, outcomes.values(), tier) for tier, label in OUTER_TIERS.items()])


def _listed(items):
    return ", ".join(f"`{item}`" for item in items) or "none"


def _trials(count):
    return f"{count} trial{'s' * (count != 1)}"


def _left_out(corpus, index, outcomes):
    idle = [name for name in index["entries"] if not outcomes[name].results]
    outer = [name for name in index["entries"] if all(trial.tier != "core" for trial, _ in outcomes[name].results)]
    lost = Counter({name: len(each.lost) for name, each in outcomes.items() if each.lost and name not in idle})
    undefined = Counter((name, why) for name in index["entries"] for why in corpus.load(name)["undefined"])
    return "\n".join(
        [
            f"- Not public: {_listed(index['private'])}.",
            f"- Not tried, since they need a GPU or complex32: {_listed(idle)}.",
            f"- Tried on complex numbers only: {_listed(name for name in outer if name not in idle)}.",
            *(f"- `{name}`, {_trials(count)}: torch raises." for name, count in lost.items()),
            *(f"- `{name}`, {_trials(count)}: {why}." for (name, why), count in undefined.items()),
        ]
    )


def _names(found):
    served = [name for name in found if names.is_served(name)]
    tried = [name for name in served if found[name].get("trials")]
    reached = [name for name in served if found[name].get("trials") or found[name].get("parity")]
    rows = {
        "Public names": found,
        "Convert": served,
        "**Convert, and are exercised on both sides**": reached,
        "Of those, by trials from torch's tables": tried,
    }
    return "\n".join(["| | Names |", "|---|---|", *(f"| {label} | {len(each):,} |" for label, each in rows.items())])


def _native(paddle_faults):
    calls, native = native_share.count("timm")
    private = sum(count for name, count in calls.items() if name.startswith("_"))
    exact = [name for name, kinds in paddle_faults.items() if counterparts.is_exact(kinds)]
    held = [f"- {_listed(names.split())}: {why}." for why, names in native_rules.HELD_BACK.items()]
    return "\n".join(
        [
            f"Of the {len(paddle_faults)} functions that were compared with Paddle's of the same name, {len(exact)} "
            "pass. Each has a native case, except:\n",
            *held,
            f"\nIn all, {len(native_rules.functions())} functions have a native case. Of timm's {calls.total():,} "
            f"`torch.*` and `F.*` calls, **{native} ({native / calls.total():.0%})** become calls of Paddle's own "
            f"functions. {private} of its calls are of private functions such as `torch._foreach_add_`. Its commonest "
            f"are {', '.join(f'`{name}` ({count})' for name, count in calls.most_common(6))}.",
        ]
    )


def _exceptions(found):
    alike = {}
    for name, faults in found.items():
        for label, message in faults.items():
            alike.setdefault((*label.split(), message.replace("|", "/").replace("`", "'")), []).append(name)
    order = ["core", *OUTER_TIERS]
    rows = sorted(alike.items(), key=lambda pair: order.index(pair[0][0]))
    lines = [f"| {tier} | {_listed(entries)} | {kind} | `{message}` |" for (tier, kind, message), entries in rows]
    return "\n".join(["| Tier | Entries | Fault | First message |", "|---" * 4 + "|", *lines])


def _fill(sections):
    text = PAGE.read_text()
    for name, body in sections.items():
        pattern = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
        text, count = re.subn(pattern, lambda match, body=body: f"{match[1]}{body}\n{match[2]}", text, flags=re.DOTALL)
        assert count == 1, f"{PAGE} has no place for {name}"
    PAGE.write_text(text)


def write(corpus, jobs):
    """Return the outcomes."""
    index = corpus.index()
    outcomes = sweep.replay(corpus, [*index["entries"], *native_rules.stress_entries(corpus)], jobs=jobs)
    paddle_faults = counterparts.faults(
        corpus, [name for name, table in index["entries"].items() if table == "op_db"], jobs
    )
    found = evidence.gather(outcomes, names.in_parity_cases(jobs), paddle_faults)
    evidence.write(found, index["torch"])
    _fill(
        {
            "names": _names(found),
            "agreement": _agreement(index, outcomes),
            "native": _native(paddle_faults),
            "exceptions": _exceptions(exceptions.write(outcomes)),
            "left out": _left_out(corpus, index, outcomes),
        }
    )
    return outcomes
