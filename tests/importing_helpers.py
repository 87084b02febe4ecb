"""What the tests of importing share."""

import json
from pathlib import Path

import h5py
import imageio.v3 as imageio
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import af_datasets
from af_datasets.loading.obtaining import Stored

CAMERA = "observation.images.top"


def imported(files, **options):
    dataset_id = f"{Path.cwd().parent.name}/log-v0"
    af_datasets.import_logs(files, dataset_id, force=True, **options)
    return Stored.obtain(dataset_id)


def table(text, name="log.csv", **options):
    Path(name).write_text(text.replace(" | ", "\n") + "\n")
    return imported(name, **options)


def arrays(options=None, **named):
    with h5py.File("log.hdf5", "w") as file:
        file.update(named)
    return imported("log.hdf5", **options or {})


def episodes(stored):
    """The first coordinate of each one's logged observations."""
    data = stored.arrays()
    starts = (data.episode_bounds + np.arange(len(data.episode_bounds)))[1:-1]
    parts = np.split(data.observations.reshape(len(data.observations), -1)[:, 0], starts)
    return [part[: len(part) - lacks].tolist() for part, lacks in zip(parts, data.final_missing, strict=True)]


def returns(stored):
    data = stored.arrays()
    return np.add.reduceat(data.rewards, data.episode_bounds[:-1]).tolist()


def warnings(stored):
    return " ".join(note for note in stored.manifest.notes if "Warning" in note)


def on(count, *rows):
    return np.isin(np.arange(count), rows)


def write_lerobot(folder, version, episodes, films=None):
    """Each episode is a dict of arrays. In version 3 they share one table and one video."""

    def place(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    tables, starts = [], [0]
    for number, arrays in enumerate(episodes):
        count = len(arrays["action"])
        indices = {
            "episode_index": [number] * count,
            "frame_index": range(count),
            "timestamp": np.arange(count) / 10,
        }
        tables.append(pa.table({key: array.tolist() for key, array in arrays.items()} | indices))
        starts.append(starts[-1] + count)
    if version == 2:
        video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        for number, table in enumerate(tables):
            pq.write_table(table, place(f"data/chunk-000/episode_{number:06d}.parquet"))
        for number, film in enumerate(films or ()):
            imageio.imwrite(
                place(video.format(episode_chunk=0, video_key=CAMERA, episode_index=number)), film
            )
    else:
        video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        pq.write_table(pa.concat_tables(tables), place("data/chunk-000/file-000.parquet"))
        rows = [
            {"episode_index": number, f"videos/{CAMERA}/from_timestamp": start / 10}
            | {f"videos/{CAMERA}/chunk_index": 0, f"videos/{CAMERA}/file_index": 0}
            for number, start in enumerate(starts[:-1])
        ]
        pq.write_table(pa.Table.from_pylist(rows), place("meta/episodes/chunk-000/file-000.parquet"))
        if films:
            imageio.imwrite(
                place(video.format(video_key=CAMERA, chunk_index=0, file_index=0)), np.concatenate(films)
            )
    info = {"fps": 10, "features": {CAMERA: {"dtype": "video", "shape": [16, 16, 3]}}, "video_path": video}
    place("meta/info.json").write_text(json.dumps(info))
    return folder
