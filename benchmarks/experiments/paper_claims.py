"""The claims of the AF-SCQ paper's section 9 beside our figures.

The verdicts are our reading of the figures: read them again when those change.
"""

from af_bench.suites import SUITES, short_name
from benchmarks.cached_runs import run
from benchmarks.manual import publish_table

PAGE = "docs/ablations.md"
SEEDS = range(3)
DATASETS = {short_name(dataset): dataset for tasks in SUITES.values() for dataset in tasks}
THIN, DISTRACTED, VIDEO = "point-maze-thin", "point-maze-pixels-distracted", "momentum-maze-pixels"


def figures(task: str, labels: list[str], key: str = "score") -> str:
    values = [run(label, DATASETS[task], SEEDS)[key] for label in labels]
    return ", ".join(f"{value:z.{0 if key == 'score' else 2}f}" for value in values)


def varying(setting: str, *values: float | str | None) -> list[str]:
    """None stands for the default."""
    return ["afscq" if value is None else f"afscq {setting}={value}" for value in values]


def pairs(baseline: str, *tasks: str) -> str:
    return f"`afscq`, `{baseline}`: " + "; ".join(
        f"{task} {figures(task, ['afscq', baseline])}" for task in tasks
    )


def claims() -> list[tuple[str, str, str]]:
    deltas = varying("delta", 0.01, 0.1, 0.3, None)
    return [
        ("It beats the nearest-neighbour heuristic", "held", pairs("nn", "grid-stitch", "point-maze", THIN)),
        (
            "It is competitive with SCQL",
            "mixed",
            pairs("scql", "point-maze", "walker2d", "half-cheetah", "hopper"),
        ),
        (
            "The gap is smallest where dynamics are deterministic",
            "held",
            pairs("scql", "grid-stitch", "grid-slip"),
        ),
        (
            "Random dynamics make the graph conservative",
            "did not hold",
            f"recall on grid-slip is {figures('grid-slip', ['afscq'], 'reachability_recall')}: "
            "it loses by trusting slippery steps, not by rejecting them",
        ),
        (
            "Predictive encoders beat an autoencoder",
            "held",
            "contrastive, forward, autoencoder: "
            + figures(DISTRACTED, varying("encoder", "contrastive", "forward", "autoencoder")),
        ),
        (
            "A bisimulation penalty helps",
            "did not hold",
            f"without, with: {figures(DISTRACTED, varying('encoder', 'contrastive', 'bisimulation'))}",
        ),
        (
            "Clips beat single frames",
            "mixed",
            f"3 frames, 1 frame: score {figures(VIDEO, varying('frames', 3, 1))}, "
            f"but precision {figures(VIDEO, varying('frames', 3, 1), 'reachability_precision')}",
        ),
        (
            "Certification helps from pixels and video",
            "mixed",
            pairs("nocert", "point-maze-pixels", "half-cheetah-pixels", VIDEO),
        ),
        (
            "NoCert's failures show in the violation proxy",
            "did not hold",
            f"on point-maze it scores {figures('point-maze', ['nocert'])} with a proxy of "
            f"{figures('point-maze', ['nocert'], 'violation_proxy')}: it is stuck among dataset states",
        ),
        (
            "A fixed threshold is unstable across datasets",
            "mixed",
            f"at 1 step, grid-stitch {figures('grid-stitch', varying('threshold', 1))} and the thin maze "
            f"{figures(THIN, varying('threshold', 1))}; but 0.5 serves both, with "
            f"{figures('grid-stitch', varying('threshold', 0.5))} and "
            f"{figures(THIN, varying('threshold', 0.5))}",
        ),
        (
            "A moderate k is best",
            "mixed",
            "only a small one hurts. k = 4, 16, 96, 256 on the thin maze: "
            + figures(THIN, varying("k", 4, 16, None, 256)),
        ),
        (
            "A smaller δ means fewer false edges and violations",
            "did not hold",
            f"δ = 0.01, 0.1, 0.3, 0.6 on the thin maze: "
            f"precision {figures(THIN, deltas, 'reachability_precision')}; "
            f"violation {figures(THIN, deltas, 'violation_proxy')}",
        ),
        (
            "Where identifiability fails, residuals do not show it",
            "held",
            f"`afscq` on shared-leap {figures('shared-leap', ['afscq'])}, and on the same logs in "
            f"privileged-leap {figures('privileged-leap', ['afscq'])}",
        ),
        (
            "A graph that falls apart gives a poor policy",
            "mixed",
            f"on the graph it does: the thin maze at threshold 0.05 scores "
            f"{figures(THIN, varying('threshold', 0.05))}. "
            f"Networks bridge it: reacher scores {figures('reacher', ['afscq'])}",
        ),
        (
            "Degrees and violations predict the return",
            "mixed",
            "see their [rank correlations](#do-the-diagnostics-predict-the-score)",
        ),
    ]


def main() -> None:
    publish_table(PAGE, "claims", ["the paper's claim", "verdict", "our figure"], claims())


if __name__ == "__main__":
    main()
