"""A folder of stored runs: `SYSTEM.SETTING.CORPUS.jsonl.gz`, and what was measured beside them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from nerlink.errors import InputError

MEASUREMENTS = "ablation.json"

# As Ong et al.'s stored outputs name them, so that one report can pair their runs and ours.
WITH_CANDIDATES = "candidates"
WITHOUT_CANDIDATES = "no-candidates"


class RunName(NamedTuple):
    system: str
    setting: str
    corpus: str

    @property
    def file_name(self) -> str:
        return ".".join(self) + ".jsonl.gz"

    @classmethod
    def of_file(cls, path: Path) -> "RunName | None":
        """For `SYSTEM.CORPUS.jsonl`, the folder's name is the setting."""
        stem = path.name.removesuffix(".gz")
        parts = stem.removesuffix(".jsonl").rsplit(".", 2)
        if len(parts) == 2:
            parts.insert(1, path.absolute().parent.name)
        return cls(*parts) if stem.endswith(".jsonl") and len(parts) == 3 else None


@dataclass(frozen=True)
class Measurement:
    """What cannot be worked out again from a run's predictions."""

    name: RunName
    leaks: bool
    """The candidate set was made with this corpus's answers in hand."""
    accuracy: float
    """On given mentions, as is `candidate_recall`."""
    candidate_recall: float
    seconds: float
    """To link the raw texts, without loading."""
    peak_mebibytes: float


_MEASUREMENT_LIST = TypeAdapter(list[Measurement])


def write_measurements(folder: Path, measurements: Iterable[Measurement]) -> None:
    (folder / MEASUREMENTS).write_bytes(_MEASUREMENT_LIST.dump_json(list(measurements), indent=2))


def read_measurements(folder: Path) -> list[Measurement]:
    """Empty for a folder that no ablation wrote."""
    path = folder / MEASUREMENTS
    try:
        return _MEASUREMENT_LIST.validate_json(path.read_bytes()) if path.is_file() else []
    except ValidationError as error:
        raise InputError(
            f"{path}: this is not what `nerlink ablate` writes ({error.errors()[0]['msg']})"
        ) from error
