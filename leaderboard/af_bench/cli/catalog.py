"""`afbench list`."""


def list_all() -> None:
    """Show the datasets, environments, suites and agents."""
    from af_agents import agent_names
    from af_bench.reports import tables
    from af_bench.suites import SUITES, superseded
    from af_datasets.storage.store import LocalStore
    from af_datasets.tasks.lookup import catalog, find_task

    tasks = [find_task(dataset_id) for dataset_id in catalog()]
    rows = [
        [
            task.id,
            task.env_id,
            f"{task.steps:,}",
            task.budgets_as_text,
            "yes" if LocalStore(task.id).exists() else "",
        ]
        for task in tasks
    ]
    tables.show(tables.Sheet("Datasets", ["dataset", "environment", "steps", "labels", "on disk"], rows))
    print(f"Suites: {', '.join(suite + superseded(suite) for suite in SUITES)}")
    print(f"Agents: {', '.join(agent_names())}, or your own as package.module:Class")
