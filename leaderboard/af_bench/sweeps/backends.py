"""Where jobs run. Each back end gives outcomes as they come."""

import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.util import find_spec
from typing import Any

import loky

from af_bench.errors import BenchError
from af_bench.sweeps.plan import Job
from af_bench.sweeps.worker import Outcome, run_isolated

Outcomes = Generator[tuple[Job, Outcome], None, None]


def locally(jobs: list[Job], at_once: int | None) -> Outcomes:
    # loky counts the cores that this process may use, which under Slurm or in a container are not all.
    pool, stop = ThreadPoolExecutor(at_once or loky.cpu_count()), threading.Event()
    try:
        running = {pool.submit(run_isolated, job.model_dump(), stop): job for job in jobs}
        for future in as_completed(running):
            yield running.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def on_ray(jobs: list[Job], address: str) -> Outcomes:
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
        running, has_gpus = {}, bool(ray.cluster_resources().get("GPU"))
        for job in jobs:
            gpu = _takes_gpu(job, has_gpus)
            # Ray shows a job only the GPU that it reserved, so that one has no other number.
            asked = job.model_dump() | ({"device": "cuda"} if gpu and job.device != "auto" else {})
            running[remote.options(num_gpus=int(gpu)).remote(asked)] = job
        while running:
            (finished,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(finished)
            except ray.exceptions.RayError as error:
                outcome = Outcome(None, f"{error}\nRay could not run it. Is af-envs installed on every node?")
            yield running.pop(finished), outcome
    finally:
        ray.shutdown()


def _takes_gpu(job: Job, cluster_has_one: bool) -> bool:
    if job.device == "cpu" or job.agent == "random":
        return False
    if job.device != "auto" and not cluster_has_one:
        raise BenchError(f'The sweep asks for {job.device}, and the cluster has no GPU. Set device = "cpu".')
    return cluster_has_one
