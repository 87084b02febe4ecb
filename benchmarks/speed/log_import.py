"""What importing costs as logs grow."""

import multiprocessing
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from benchmarks.command_cost import cells, cost_of
from benchmarks.manual import markdown
from benchmarks.speed.measuring import empty_dataset_root

EPISODE = 200


def write_states(path: Path, transitions: int) -> None:
    """HalfCheetah's sizes: 17 numbers an observation and 6 an action."""
    rows = transitions // EPISODE * (EPISODE + 1)
    values = np.random.default_rng(0).standard_normal((rows, 24), dtype=np.float32)
    episode, time = np.divmod(np.arange(rows), EPISODE + 1)
    if path.suffix == ".npz":
        np.savez(
            path,
            obs=values[:, :17],
            actions=values[:, 17:23],
            rewards=values[:, 23],
            episode_starts=time == 0,
        )
        return
    header = ["episode", "t", *(f"obs_{n}" for n in range(17)), *(f"action_{n}" for n in range(6)), "reward"]
    interleaved = np.column_stack([episode, time, values])[time.argsort(kind="stable")]
    np.savetxt(path, interleaved, "%.6g", ",", header=",".join(header), comments="")


def write_video(path: Path, frames: int) -> None:
    texture = np.random.default_rng(0).integers(0, 256, (16, 16, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    writer = imageio_ffmpeg.write_frames(str(path), (128, 128), output_params=["-preset", "ultrafast"])
    writer.send(None)
    for frame in range(frames):
        writer.send(np.roll(texture, frame, axis=1))
    writer.close()


def import_cost(path: Path) -> dict[str, float]:
    return cost_of("data", "import", path, "--id", "bench/log-v0", "--force")


CASES = (
    ("CSV, episodes interleaved", ".csv", write_states, 100_000),
    ("NPZ", ".npz", write_states, 100_000),
    ("MP4, 128×128", ".mp4", write_video, 3_000),
)


def main() -> None:
    rows = []
    with empty_dataset_root() as folder:
        for name, suffix, write, small in CASES:
            path, costs = folder / f"log{suffix}", []
            for size in (small, 10 * small):
                # In a child, since a command's peak memory starts from its parent's.
                writer = multiprocessing.Process(target=write, args=(path, size))
                writer.start()
                writer.join()
                costs.append(import_cost(path))
            ratio = costs[1]["seconds"] / costs[0]["seconds"]
            rows.append(
                [name, f"{small:,}", ", ".join(cells(costs[0])), ", ".join(cells(costs[1])), f"{ratio:.1f}×"]
            )
    header = ["format", "steps", "cost", "ten times the steps", "ratio of times"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
