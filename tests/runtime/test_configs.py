"""Which studies the configs of a folder still name."""

from foldwise.config.origin import Origin
from foldwise.plan.resolve import resolve
from foldwise.runtime.configs import Usage, remember_config


def run_as(stages, file):
    stages.run()
    for study in stages.config["studies"]:
        stages.report(study)
    (stages / "config.yaml").rename(stages / file)
    remember_config(resolve(Origin([file])), "Snakefile")


def listed(usage):
    return {entry.folder: entry.note for entry in usage.index_entries()}


def test_a_renamed_study_is_removed_and_no_longer_listed(stages):
    run_as(stages, "config.yaml")
    stages.config["studies"] = {"renamed": stages.study}
    run_as(stages, "config.yaml")
    assert Usage().removed == ["s"]
    assert listed(Usage()) == {"renamed": ""}


def test_a_study_whose_config_is_gone_is_marked_until_it_is_forgotten(stages):
    run_as(stages, "other.yaml")
    assert listed(Usage()) == {"s": ""}
    (stages / "other.yaml").unlink()
    assert listed(Usage()) == {"s": "Its config, other.yaml, is gone."}
    assert Usage(forgotten=["other.yaml"]).removed == ["s"]


def test_a_config_with_a_typing_mistake_removes_nothing(stages):
    run_as(stages, "config.yaml")
    stages.write("config.yaml", "studies: [unclosed")
    assert Usage().removed == []
