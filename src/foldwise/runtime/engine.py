"""All that foldwise asks of Snakemake beyond a Snakefile's own words.

These are not public names of Snakemake: pyproject.toml bounds its version, and tests/workflow tries each.
"""

import sys
from collections.abc import Callable
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile

from foldwise.config.origin import Origin, config_origin, is_our_key, merged
from foldwise.config.yaml_files import parse_yaml
from foldwise.errors import FoldwiseError
from foldwise.workflow import RULES


def _overrides(arguments: list[str]) -> dict[str, Any]:
    """`--config`, read as a config file is. Snakemake itself makes text of every nested value."""
    found: dict[str, Any] = {}
    for key, _, value in (argument.partition("=") for argument in arguments):
        if is_our_key((keys := key.split("."))[0]):
            nested = "".join(f"{'  ' * depth}{part}:\n" for depth, part in enumerate(keys))
            lines = (f"{'  ' * len(keys)}{line}" for line in value.splitlines())
            found = merged(found, parse_yaml(nested + "\n".join(lines), f"--config {key}"))
    return found


def _edits(now: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _edits(value, before[key])
        if isinstance(value, dict) and isinstance(before.get(key), dict)
        else value
        for key, value in now.items()
        if key not in before or value != before[key]
    }


class Engine:
    """Most of it is known only once Snakemake builds the DAG, after the whole Snakefile has been read."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow, self._config = workflow, config
        self._prefix = workflow.modifier.path_modifier.prefix

    @property
    def is_main(self) -> bool:
        """Not a job's own process, as on a cluster."""
        return self._workflow.is_main_process

    def origin(self) -> Origin:
        if self._prefix:
            raise FoldwiseError(
                "foldwise keeps its files in the working folder, so its module takes no `prefix`."
            )
        workflow, settings = self._workflow, self._workflow.config_settings
        if "studies" in self._config and self._config != workflow.config:
            return Origin([], overrides=self._config)
        given = list(settings.configfiles)
        declared = [Path(file) for file in workflow.configfiles if Path(file).absolute() not in given]
        # What the Snakefile's own code has set in `config`.
        loaded: Any = reduce(merged, [*map(load_configfile, [*declared, *given]), dict(settings.config)], {})
        overrides = merged(_overrides(list(settings.config_args)), _edits(workflow.config, loaded))
        return config_origin(given, declared, overrides)

    @property
    def displays(self) -> bool:
        """As with --dag, --summary and --report, which should see finished cells too."""
        return self._workflow.executor_plugin is None

    @property
    def deletes(self) -> bool:
        return self.displays and any(word.startswith("--delete-") for word in sys.argv)

    @property
    def executes(self) -> bool:
        return not (self.displays or self._workflow.dryrun or self._workflow.touch)

    @property
    def on_cluster(self) -> bool:
        return self.executes and self._workflow.non_local_exec

    @property
    def retries(self) -> int:
        """How often a failed cluster job is submitted again."""
        return self._workflow.execution_settings.retries if self.on_cluster else 0

    @property
    def verbose(self) -> bool:
        return self._workflow.output_settings.verbose

    @property
    def cores(self) -> int:
        resources = self._workflow.resource_settings
        return min(resources.cores or resources.local_cores or 1, 1024)

    @cached_property
    def _our_rules(self) -> set[str]:
        return {rule.name for rule in self._workflow.rules if Path(str(rule.snakefile)).parent == RULES}

    def is_our_rule(self, name: str) -> bool:
        return name in self._our_rules

    def take_over(self, on_start: Callable[[], None]) -> None:
        """Once, before the first job enters the DAG."""
        workflow, dag, persistence = self._workflow, self._workflow.dag, self._workflow.persistence
        self._forced_rules = {rule.name for rule in dag.forcerules} & self._our_rules
        self._forced_files = set(map(str, dag.forcefiles))
        # Our jobs list only the inputs that are due, and write atomically. So these two tell nothing.
        input_changed, incomplete = persistence.input_changed, persistence.incomplete

        async def incomplete_outputs(job: Any) -> Any:
            return [] if self.is_our_rule(job.rule.name) else await incomplete(job)

        persistence.input_changed = lambda job, **options: (
            () if self.is_our_rule(job.rule.name) else input_changed(job, **options)
        )
        persistence.incomplete = incomplete_outputs
        if not self.executes:
            return
        workflow.execution_settings.use_threads = True  # jobs hand their work to this process's workers
        if not self.on_cluster:
            # With a rate limit, every round sets a timer for one more round, so rounds pile up.
            workflow.scheduling_settings.max_jobs_per_timespan = None
        own_hook = workflow._onstart  # a module's `onstart` is ignored, and a Snakefile's replaces ours

        def start(log: Any) -> None:
            on_start()
            own_hook(log)

        workflow._onstart = start

    @property
    def forces_any(self) -> bool:
        """Whether the command line forces a file, or one of our rules."""
        return bool(self._forced_rules or self._forced_files)

    def forces(self, rules: tuple[str, ...], path: str) -> bool:
        return path in self._forced_files or any(
            rule in name for name in self._forced_rules for rule in rules
        )

    def make_due(self, output: object) -> None:
        """Have the job run, whatever the times of its files."""
        self._workflow.dag.forcefiles.add(str(output))
