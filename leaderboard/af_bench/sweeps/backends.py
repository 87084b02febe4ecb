"""Where jobs run. Each back end gives outcomes as they come."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.util import find_spec
from typing import Any

import loky

from af_bench.errors import BenchError
from af_bench.sweeps.plan import Job
from af_bench.sweeps.worker import Outcome, run_isolated


def locally(jobs: list[Job], at_once: int | None) -> Iterator[tuple[Job, Outcome]]:
    # loky counts the cores that this process may use, which under Slurm or in a container are not all.
    pool = ThreadPoolExecutor(at_once or loky.cpu_count())
    try:
        running = {pool.submit(run_isolated, job.model_dump()): job for job in jobs}
        for future in as_completed(running):
            yield running[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_ray(jobs: list[Job], address: str) -> Iterator[tuple[Job, Outcome]]:
    """Jobs and results travel through Ray, so the nodes need no shared disk."""
    if find_spec("ray") is None:
        raise BenchError("--ray needs the `ray` extra. In your af-envs checkout, run: pip install '.[ray]'")
    if not address or address == "local":
        raise BenchError("--ray takes the address of a running cluster, such as auto or HOST:6379.")
    import ray

    try:
        ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise BenchError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    try:
        remote: Any = ray.remote(num_cpus=1, max_retries=3, scheduling_strategy="SPREAD")(run_isolated)
        running = {remote.remote(job.model_dump()): job for job in jobs}
        while running:
            (finished,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(finished)
            except ray.exceptions.RayError as error:
                outcome = Outcome(None, f"{error}\nRay could not run it. Is af-envs installed on every node?")
            yield running.pop(finished), outcome
    finally:
        ray.shutdown()
