"""An entry from a machine that rounds differently is verified and ranked here, and the other way round."""

import json
from pathlib import Path

import pytest

from af_datasets.tasks.lookup import find_task
from helpers import python

OTHER = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2"}
# HalfCheetah is chaotic, so its dataset and its episodes come out wholly different there.
WITH_A_SUITE = """
    import sys
    from dataclasses import replace
    from pathlib import Path
    from af_bench.cli import main
    from af_bench.suites import SUITES
    from af_datasets.tasks.entries import TASKS

    small = {"steps": 6000, "evaluation_episodes": 2, "label_budget": 100, "label_budgets": (25, 100)}
    TASKS["af/patchwork/tiny-v0"] = replace(TASKS["af/patchwork/easy-v0"], mix="tiny", **small)
    SUITES["tiny"] = {"af/patchwork/tiny-v0": 2}
"""
SUBMIT = """
    steps = ["--set", "model_steps=50", "--set", "critic_steps=50", "--set", "policy_steps=300"]
    sys.argv[1:] = ["submit", "afscq", "tiny", "--out", "entries", *steps]
    main()
"""
JUDGE = """
    from af_bench.site.standings import standings_under
    for standing in standings_under(Path("entries")):
        print(standing.checked, standing.ranked, *standing.verdict.notes)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("made_on", "judged_on"), [(OTHER, {}), ({}, OTHER)], ids=["theirs", "ours"])
def test_with_glibcs_fused_multiply_add_switched_off(made_on, judged_on, tmp_path):
    python(WITH_A_SUITE, SUBMIT, MINARI_DATASETS_PATH=str(tmp_path / "made"), **made_on)
    judged_on = judged_on | {"MINARI_DATASETS_PATH": str(tmp_path / "judged")}
    found = python(WITH_A_SUITE, JUDGE, **judged_on)
    assert found.stdout.startswith("replayed True"), found.stderr
    if "came out otherwise" not in found.stdout:
        pytest.skip("This machine rounds alike without it.")

    path = Path("entries/tiny/afscq/submission.json")
    entry = json.loads(path.read_text())
    for part in (entry["results"][0], *entry["results"][0]["seeds"]):
        part["return"] += 10
        part["score"] = find_task("af/patchwork/easy-v0").score(part["return"])
    path.write_text(json.dumps(entry))
    assert "which is rejected" in (forged := python(WITH_A_SUITE, JUDGE, **judged_on)).stderr
    assert "Edited figure: return" in forged.stderr
