"""A program written against a release keeps working: these are the names that it may use."""

import pkgutil

import pytest

RELEASED = {
    "af_envs": "RenderingError env_ids make_vec",
    "af_datasets": "ActionFreeData DatasetError Grounding Labels catalog export export_with_actions generate "
    "import_logs load load_arrays merge record subset verify",
    "af_datasets.types": "Action ActionFreeData Array Batch Grounding GroundingError Labels Observations",
    "af_agents": "Agent AgentError Auditable Encoding GraphWarning Labelling NotIdentifiableWarning "
    "Reporting Resettable Saveable agent_names load_agent make_agent min_volume sufficiently_scattered "
    "FallingBack UnusedSettingWarning device log",
    "af_agents.torch_data": "TransitionDataset",
    "af_bench": "BenchError BenchWarning evaluate open_task suite_tasks",
    "af_bench.cli": "main",
}


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_import(module):
    assert all(pkgutil.resolve_name(f"{module}:{name}") for name in RELEASED[module].split())


@pytest.mark.parametrize(
    "entry_point",
    [
        "af_datasets.environments.flattening:FlattenNumbers",
        "af_datasets.environments.normalising:FrozenStatistics",
    ],
)
def test_the_wrappers_that_recorded_datasets_name_stay_in_place(entry_point):
    assert pkgutil.resolve_name(entry_point).__module__ == entry_point.partition(":")[0]
