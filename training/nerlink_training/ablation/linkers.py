"""Trains the two linkers apart, from one start and for as long, and gives both the same classifier."""

from pathlib import Path

from nerlink.errors import InputError
from nerlink_training.ablation.rows import BASELINE, WITH_CLASSES
from nerlink_training.config import Config, Techniques
from nerlink_training.run import Run
from nerlink_training.train import finished_run

_CLASSIFIERS = ("ner_classifier", "name_classifier")


def train_linkers(config: Config, out: Path) -> dict[str, Run]:
    tasks = {stage.learns for stage in config.stages}
    if config.init or config.final_stages or tasks != {"links", "classes"}:
        raise InputError(
            "the ablation needs a recipe like recipes/paper-minilm.yaml: the marked architecture, "
            "no `init` or `final_stages`, and stages that each learn either `links` or `classes`"
        )
    with_classes = finished_run(_variant(config, uses_classes=True), out / "with-classes")
    baseline = finished_run(_variant(config, uses_classes=False), out / "baseline")
    for name in _CLASSIFIERS:
        weights = with_classes.checkpoint.network.graphs[name].state_dict()
        baseline.checkpoint.network.graphs[name].load_state_dict(weights)
    return {BASELINE: baseline, WITH_CLASSES: with_classes}


def _variant(config: Config, *, uses_classes: bool) -> Config:
    """With no rule at linking time, so that each linker's epoch is chosen on its own merit."""
    techniques = Techniques(
        representation=uses_classes, negative_sampling=uses_classes, ranker_features=False
    )
    stages = [stage for stage in config.stages if uses_classes or stage.learns == "links"]
    return config.model_copy(update={"techniques": techniques, "stages": stages})
