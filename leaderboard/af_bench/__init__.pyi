from .errors import BenchError as BenchError
from .errors import BenchWarning as BenchWarning
from .running.harness import evaluate as evaluate
from .running.own_loop import open_task as open_task
from .suites import suite_runs as suite_runs
from .suites import suite_tasks as suite_tasks
