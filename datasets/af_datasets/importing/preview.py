"""What a dry run prints."""

from collections.abc import Iterable

import numpy as np

from af_datasets.storage.episodes import Pair
from af_datasets.storage.minari_files import Header
from af_datasets.text import printable


def preview(header: Header, pairs: Iterable[Pair]) -> str:
    lengths, returns, terminated, known, first = [], [], 0, 0, ""
    for episode, withheld in pairs:
        lengths.append(len(episode))
        returns.append(episode.rewards.sum())
        terminated, known = terminated + episode.terminated, known + withheld.known.sum()
        first = first or np.array2string(np.ravel(episode.observations[0]), 200, 6, threshold=12)
    facts = {
        "episodes": f"{min(lengths):,} to {max(lengths):,} steps long; {terminated:,} terminate",
        "observation": f"{header.observation_space}, the first being {first}",
        "actions": f"known for {known:,} steps, of shape {withheld.actions.shape[1:]}" if known else "none",
        "returns": f"{min(returns):.6g} to {max(returns):.6g}" if header.has_rewards else "none",
        "demonstrators": ", ".join(header.demonstrators),
    }
    episodes = f"{len(lengths):,} episode{'s' * (len(lengths) > 1)}"
    lines = [f"Would import {sum(lengths):,} steps in {episodes}. Nothing was written."]
    lines += [f"  {name}: {fact}" for name, fact in facts.items()]
    return printable("\n".join([*lines, *header.notes]))
