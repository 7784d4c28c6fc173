"""All of a model's networks, under the names by which the engine runs them."""

import copy
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedModel

from nerlink.arrays import Array
from nerlink.model.settings import MEANING_ENCODER, RANKERS, SMALL_ENCODER, ModelSettings, RankerColumns
from nerlink_training.networks.pooled import (
    NameClassifier,
    PooledEntityEncoder,
    SpanClassifier,
    SpanEncoder,
    TokenBag,
)
from nerlink_training.networks.ranker import Ranker
from nerlink_training.networks.transformer import (
    EarlyExit,
    MarkedClassifier,
    MarkedMentionEncoder,
    MeaningEncoder,
    TextEncoder,
    TransformerEntityEncoder,
    WindowEncoder,
)

Weights = dict[str, Tensor]


class Blueprint(BaseModel):
    """With the model's settings, enough to build the networks again with no download."""

    encoder: dict[str, Any]
    classifier_encoder: dict[str, Any] | None
    vocabulary_size: int
    head_dim: int
    shared_entity_encoder: bool
    class_in_entity: bool
    small_layers: int = 0
    is_tuned: bool = False
    """Whether training started from an earlier model."""


class LinkerNetwork(nn.Module):
    token_weights: Tensor

    def __init__(
        self,
        blueprint: Blueprint,
        settings: ModelSettings,
        encoder: PreTrainedModel | None = None,
        classifier_text: TextEncoder | None = None,
    ) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.log_scale = nn.Parameter(torch.tensor([math.log(settings.similarity_scale)]))
        self.register_buffer("token_weights", torch.zeros(blueprint.vocabulary_size))
        self.mixed_precision = False
        classes, uses_class = len(settings.classes), blueprint.class_in_entity
        text = TextEncoder(encoder or _untrained(blueprint.encoder))
        graphs: dict[str, nn.Module] = {}
        if settings.architecture == "window":
            bag = TokenBag(blueprint.vocabulary_size, settings.name_dim)
            graphs["mention_encoder"] = WindowEncoder(text)
            graphs["span_encoder"] = SpanEncoder(bag, text.width, blueprint.head_dim)
            graphs["entity_encoder"] = PooledEntityEncoder(bag, blueprint.head_dim, classes, uses_class)
            if blueprint.small_layers:
                graphs[SMALL_ENCODER] = EarlyExit(text, blueprint.small_layers)
        else:
            entity_text = text if blueprint.shared_entity_encoder else copy.deepcopy(text)
            graphs["mention_encoder"] = MarkedMentionEncoder(text)
            graphs["entity_encoder"] = TransformerEntityEncoder(entity_text, classes, uses_class)
        if blueprint.classifier_encoder is None:
            graphs["ner_classifier"] = SpanClassifier(text.width, blueprint.head_dim // 2, classes)
        else:
            classifier_text = classifier_text or TextEncoder(_untrained(blueprint.classifier_encoder))
            graphs["ner_classifier"] = MarkedClassifier(classifier_text, classes)
            if settings.architecture == "marked":
                graphs["mention_detector"] = WindowEncoder(classifier_text)
        graphs["name_classifier"] = NameClassifier(blueprint.vocabulary_size, classes)
        if settings.meaning_dim:
            graphs[MEANING_ENCODER] = MeaningEncoder(copy.deepcopy(text.pretrained))
        self.graphs = nn.ModuleDict(graphs)
        if settings.ranker:
            self.add_rankers(settings.ranker)

    def add_rankers(self, columns: RankerColumns) -> None:
        """Untrained ones, in place of any that there are."""
        widths = len(columns.of_pairs), len(columns.of_pairs) + len(columns.of_context)
        for name, width in zip(RANKERS, widths, strict=True):
            self.graphs[name] = Ranker(len(columns.of_mentions), width).to(self.log_scale.device)

    @property
    def token_table(self) -> str:
        """The name of the text encoder's token embeddings among the weights."""
        table = self.text_encoders[0].token_embeddings.weight
        return next(name for name, parameter in self.named_parameters() if parameter is table)

    def embed_tokens(self, ids: Array) -> Array:
        return self.text_encoders[0].token_embeddings.weight.data[self.tensor(ids)].cpu().numpy()

    @property
    def device(self) -> str:
        return self.log_scale.device.type

    @property
    def text_encoders(self) -> list[TextEncoder]:
        return [module for module in self.modules() if isinstance(module, TextEncoder)]

    def use_fastest_device(self) -> None:
        """A GPU where there is one, and bfloat16 where the hardware has it."""
        if torch.cuda.is_available():
            self.cuda()
            self.mixed_precision = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self.mixed_precision = cpu_has_bfloat16()

    def autocast(self, enabled: bool = True) -> AbstractContextManager[Any]:
        return torch.autocast(self.device, torch.bfloat16, enabled=enabled and self.mixed_precision)

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, device=self.log_scale.device)

    def call(self, network: str, **inputs: Array) -> Any:
        return self.graphs[network](**{name: self.tensor(values) for name, values in inputs.items()})

    def read_tiers(self, network: str, **inputs: Array) -> tuple[Tensor, Tensor]:
        """A window encoder's states and tags, by window, token and tier; the full tier is the first."""
        if network != "mention_encoder" or not self.blueprint.small_layers:
            states, tags = self.call(network, **inputs)
            return states.unsqueeze(2), tags.unsqueeze(2)
        full, small = self.graphs[network], self.graphs[SMALL_ENCODER]
        assert isinstance(full, WindowEncoder) and isinstance(small, EarlyExit)
        states, tags, last = small.with_last(**{name: self.tensor(values) for name, values in inputs.items()})
        return torch.stack([last, states], dim=2), torch.stack([full.tagger(last), tags], dim=2)

    def run(self, network: str, **inputs: Array) -> Sequence[Array]:
        """The engine's `Networks`, so that training measures with the very code that serves."""
        self.graphs[network].eval()
        with torch.no_grad(), self.autocast(network.endswith("encoder") or "ids" in inputs):
            outputs = self.call(network, **inputs)
        return [
            output.float().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])
        ]

    def weights(self) -> Weights:
        """Each tensor once, although graphs share some."""
        return {"token_weights": self.token_weights, **{name: p.data for name, p in self.named_parameters()}}

    def load_weights(self, weights: Weights) -> None:
        for name, tensor in self.weights().items():
            tensor.copy_(weights[name])

    def copy_weights(self) -> Weights:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.weights().items()}


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def without_pooler(model: PreTrainedModel) -> PreTrainedModel:
    if getattr(model, "pooler", None) is not None:
        model.pooler = None  # type: ignore[assignment]
    return model


def _untrained(config: dict[str, Any]) -> PreTrainedModel:
    # Eager attention is the form that ONNX Runtime can fuse.
    return without_pooler(AutoModel.from_config(AutoConfig.for_model(**config), attn_implementation="eager"))
