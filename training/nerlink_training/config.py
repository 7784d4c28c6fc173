"""A training recipe, read from YAML."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from nerlink.classes import NER4EL_CLASSES
from nerlink.errors import InputError
from nerlink.formats.files import known_encoding, read_lines
from nerlink.model.settings import Architecture, ClassifierKind
from nerlink.options import ClassDecoding


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    expanded = os.path.expandvars(path.expanduser())
    if expanded.startswith("$"):
        raise ValueError(f"set the environment variable {Path(expanded).parts[0]}")
    found = ((info.context or Path()) / expanded).resolve()
    if not found.is_file():
        raise ValueError(f"there is no file {found}")
    return found


File = Annotated[Path, AfterValidator(_existing_file)]
_Recipe = TypeVar("_Recipe", bound=BaseModel)
Share = Annotated[float, Field(ge=0, le=1)]


class _Conflict(ValueError):
    """A fault between sections, with the keys that lead to the place to mend."""

    def __init__(self, message: str, *keys: int | str) -> None:
        super().__init__(message)
        self.keys = keys


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


Marking = Literal["all", "incomplete", "some", "none"]


class Source(Section):
    """Labelled documents."""

    path: File
    spans: Marking = "all"
    """Which names are marked. `some` is as in Wikipedia, where a marked span may also be no name; in
    `incomplete` each is one. `none` keeps the source out of mention detection."""
    held_out: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share, at the file's end, that the encoder does not see until the ranker has learned from it."""
    folded: bool = False
    """Hold out each of the recipe's `folds` in turn, so that the ranker learns from all of it."""
    counts: Literal["labelled", "in_kb", "unused"] = "unused"
    """Whether its links act as `kb build --labelled` counts, or are already among the KB's counts."""
    repeat_links: bool = False
    """Also link later uses of a linked name, which Wikipedia's editors leave plain."""
    keep: Share = 1.0
    """Train on this share only: the documents with most mentions for their length."""
    rarity: NonNegativeFloat = 0.0
    """In that choice, a mention weighs its class's frequency to the power of minus this."""


Task = Literal["all", "links", "classes"]


class Stage(Section):
    """A run of encoder training, with its own learning-rate schedule."""

    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    mix: dict[str, PositiveFloat]
    """How many passes over each source make one epoch."""
    learns: Task = "all"
    """The marked architecture's linker and classifier may learn apart. The detector goes with `classes`."""
    epochs: PositiveInt = 1
    patience: PositiveInt = 2
    max_steps: PositiveInt | None = None
    learning_rate: NonNegativeFloat = 1e-4
    """Of the pretrained encoder. 0 freezes it."""
    head_learning_rate: PositiveFloat = 1e-3
    schedule: Literal["linear", "constant"] = "linear"


class RankerStage(Section):
    mix: dict[str, PositiveInt]
    """Under how many views of the KB each source's held-out documents are ranked."""
    epochs: PositiveInt = 12
    patience: PositiveInt = 3
    learning_rate: PositiveFloat = 5e-4
    hide_gold: Share = 0.08
    """The share of gold entities taken out of the KB, so that NIL is right."""


class Techniques(Section):
    """NER4EL's uses of classes."""

    representation: bool = True
    negative_sampling: bool = True
    candidate_filter: bool = False
    decoding: ClassDecoding = "off"
    ranker_features: bool = True
    """A learned form of constrained decoding: the ranker weighs how well each candidate's class fits."""

    @field_validator("decoding", mode="before")
    @classmethod
    def _bare_off(cls, value: Any) -> Any:
        """YAML reads an unquoted `off` as false."""
        return "off" if value is False else value


class Shape(Section):
    """What fixes the networks' sizes. A model that `init` names brings its own."""

    architecture: Architecture = "window"
    classifier: ClassifierKind = "joint"
    classifier_encoder: str | None = None
    """The base of a separate classifier, if not `encoder`; `default` is the packaged model's encoder.
    It must have the same vocabulary."""
    shared_entity_encoder: bool = True
    classes: tuple[str, ...] = NER4EL_CLASSES
    window_tokens: Annotated[int, Field(ge=64, multiple_of=16)] = 256
    context_tokens: PositiveInt = 64
    entity_tokens: Annotated[int, Field(ge=8)] = 128
    vector_dim: Annotated[int, Field(ge=16, multiple_of=16)] = 256
    head_dim: PositiveInt = 512
    candidate_limit: PositiveInt = 32
    small_layers: NonNegativeInt = 0
    """How many of the encoder's layers the small tier runs. With 0 there is no such tier."""

    meaning: bool = True
    """Keep a copy of the encoder as it was, for sentence vectors of a KB's names."""

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.strip().upper() for name in classes)
        if len(set(names)) != len(names) or not names:
            raise ValueError("give at least one class, and each once")
        return names

    @model_validator(mode="after")
    def _classifier_fits(self) -> Self:
        if self.architecture == "marked" and self.classifier != "separate":
            raise ValueError("the marked architecture needs `classifier: separate`")
        if self.small_layers and self.classifier != "joint":
            raise ValueError("a small tier needs `classifier: joint`")
        return self


class Variety(Section):
    """The shares of texts, or of names, that are changed as people's writing varies."""

    lower_case: Share = 0.12
    upper_case: Share = 0.04
    short_names: Share = 0.0
    """The share of people whose full name is cut to one word; of organisations, at most half as many."""


class Config(Variety):
    seed: NonNegativeInt = 0
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    init: str | None = None
    """A checkpoint or model folder to fine-tune, or `default` for the packaged model."""
    model: Shape = Shape()
    techniques: Techniques = Techniques()
    entities: File
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    """Both are of `entities`."""
    sources: dict[str, Source]
    dev: Annotated[list[Source], Field(min_length=1)]
    dev_documents: PositiveInt | None = None
    """Of each dev file, if not all."""
    batch_tokens: PositiveInt = 3072
    batch_mentions: PositiveInt = 512
    hard_negatives: PositiveInt = 12
    """For each mention, from its candidates."""
    random_negatives: NonNegativeInt = 256
    """For each batch."""
    drop_descriptions: Share = 0.25
    dropout: Share = 0.1
    train_token_embeddings: bool = False
    save_steps: PositiveInt = 500
    """How often progress is saved and the entities are embedded afresh for negative mining."""
    stages: Annotated[list[Stage], Field(min_length=1)]
    folds: Annotated[int, Field(ge=2, le=10)] = 2
    fold_stage: Stage | None = None
    """Run once for each fold, from the same start. After the ranker, the folds' weights are averaged."""
    ranker: RankerStage | None = None
    final_stages: list[Stage] = []
    """After the ranker, with the held-out documents too."""

    @field_validator("encoder", "init")
    @classmethod
    def _beside_config(cls, name: str | None, info: ValidationInfo) -> str | None:
        folder = (info.context or Path()) / os.path.expandvars(name or "")
        return str(folder.resolve()) if name and name != "default" and folder.is_dir() else name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        unknown = "it is not among the sources"
        for key, stages in (("stages", self.stages), ("final_stages", self.final_stages)):
            for number, stage in enumerate(stages):
                for name in stage.mix:
                    if name not in self.sources:
                        raise _Conflict(unknown, key, number, "mix", name)
                if stage.learns != "all" and self.model.architecture != "marked":
                    raise _Conflict("this needs the marked architecture", key, number, "learns")
                if stage.learns == "links" and self.techniques.candidate_filter:
                    raise _Conflict("`candidate_filter` needs the classifier too", key, number, "learns")
        for name in self.fold_stage.mix if self.fold_stage else ():
            if name not in self.sources:
                raise _Conflict(unknown, "fold_stage", "mix", name)
        for name, source in self.sources.items():
            if source.folded and (source.held_out or not (self.fold_stage and self.ranker)):
                message = "`folded` needs a `fold_stage` and a `ranker`, and takes the place of `held_out`"
                raise _Conflict(message, "sources", name, "folded")
            for number, stage in enumerate(self.stages):
                if source.folded and name in stage.mix:
                    raise _Conflict("it is folded, so move it to `fold_stage`", "stages", number, "mix", name)
        if self.fold_stage and not any(source.folded for source in self.sources.values()):
            raise _Conflict("no source is `folded`, so make this one of the `stages`", "fold_stage")
        for name in self.ranker.mix if self.ranker else ():
            if name not in self.sources:
                raise _Conflict(unknown, "ranker", "mix", name)
            if not (self.sources[name].held_out or self.sources[name].folded):
                raise _Conflict("the ranker learns from it, so give it a `held_out` share", "sources", name)
        if self.ranker and self.model.architecture == "marked":
            raise _Conflict("the marked architecture ranks by cosine: remove `ranker`", "ranker")
        if self.init and (given := {"model", "encoder"} & self.model_fields_set):
            raise _Conflict("`init` brings its own encoder and sizes: remove this", min(given))
        return self


def read_config(path: Path) -> Config:
    return read_recipe(path, Config)


def read_recipe(path: Path, kind: type[_Recipe]) -> _Recipe:
    """Paths in it are relative to the file, and may start with an environment variable."""
    text = "".join(line for _, line in read_lines(path))
    try:
        return kind.model_validate(yaml.safe_load(text), context=path.parent)
    except yaml.YAMLError as error:
        line = (
            error.problem_mark.line + 1
            if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
            else 1
        )
        raise InputError(f"{path}:{line}: {getattr(error, 'problem', None) or 'this is not YAML'}") from error
    except ValidationError as error:
        keys, message = _first_problem(error)
        where = ".".join(map(str, keys)) or "the recipe"
        raise InputError(f"{path}:{_line_of(yaml.compose(text), keys)}: {where}: {message}") from error


def _first_problem(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    # A misspelt key also makes the right one missing, and it is the one that has a line.
    for problem in error.errors():
        if problem["type"] == "extra_forbidden":
            return problem["loc"], "there is no such setting"
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    keys = cause.keys if isinstance(cause, _Conflict) else problem["loc"]
    return keys, problem["msg"].removeprefix("Value error, ")


def _line_of(node: Any, keys: tuple[int | str, ...]) -> int:
    """The line of the deepest key on the way that is in the file."""
    line = 1
    for key in keys:
        children = {}
        if isinstance(node, yaml.MappingNode):
            children = {name.value: (name, value) for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {number: (item, item) for number, item in enumerate(node.value)}
        if key not in children:
            break
        mark, node = children[key]
        line = mark.start_mark.line + 1
    return line
