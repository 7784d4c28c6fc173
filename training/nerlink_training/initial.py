"""The networks before training: a pretrained encoder under new heads, or an earlier model."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers
from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from nerlink.arrays import Array
from nerlink.errors import InputError
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.settings import ModelSettings, SpecialTokens
from nerlink.model.tokens import Tokenizer
from nerlink.model.windows import MAX_MENTION_TOKENS
from nerlink_training.batches import LENGTH_STEP
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import Config
from nerlink_training.networks.linker import Blueprint, LinkerNetwork, cpu_has_bfloat16, without_pooler
from nerlink_training.networks.pooled import TokenBag
from nerlink_training.networks.transformer import TextEncoder


def initial_checkpoint(config: Config) -> Checkpoint:
    torch.manual_seed(config.seed)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    checkpoint = _from_earlier(config, config.init) if config.init else _from_pretrained(config)
    for text in checkpoint.network.text_encoders:
        text.token_embeddings.weight.requires_grad = config.train_token_embeddings
    for name, module in checkpoint.network.named_modules():
        if isinstance(module, torch.nn.Dropout):
            # Dropout on the attention weights would cost a CPU more than the attention itself.
            module.p = 0.0 if name.endswith("self.dropout") else config.dropout
    return checkpoint


def start_token_tables(network: LinkerNetwork, entity_tokens: Array) -> None:
    """Weigh each token by its rarity among the entities, and seed the entity side from the encoder."""
    counts = np.bincount(entity_tokens.ravel(), minlength=len(network.token_weights))
    weights = np.log((len(entity_tokens) + 10) / (counts + 5)).clip(0.1)
    weights[0] = 0
    network.token_weights.copy_(torch.from_numpy(weights / weights.max()))
    for module in network.modules():
        if isinstance(module, TokenBag):
            module.start_from(network.text_encoders[0].token_embeddings.weight.data, network.token_weights)


def _from_earlier(config: Config, name: str) -> Checkpoint:
    """The model keeps its own setting of each technique that the recipe does not name."""
    checkpoint = Checkpoint.load(DEFAULT_MODEL if name == "default" else Path(name))
    settings, named = checkpoint.settings, config.techniques.model_dump(exclude_unset=True)
    if config.ranker and not checkpoint.model().reader.embeds_cheaply:
        raise InputError(f"{name} has the marked architecture, which ranks by cosine: remove `ranker`")
    class_in_entity = checkpoint.network.blueprint.class_in_entity
    if named.get("representation", class_in_entity) != class_in_entity:
        raise InputError(f"fine-tuning cannot change `representation` from what {name} was trained with")
    ranks_by_class = named.get("ranker_features", settings.ranks_by_class)
    if ranks_by_class != settings.ranks_by_class and settings.ranker and not config.ranker:
        raise InputError(f"to change the `ranker_features` of {name}, the recipe needs a `ranker`")
    defaults = replace(
        settings.defaults,
        class_filter=named.get("candidate_filter", settings.defaults.class_filter),
        class_decoding=named.get("decoding", settings.defaults.class_decoding),
    )
    checkpoint.update(ranks_by_class=ranks_by_class, defaults=defaults)
    checkpoint.network.blueprint.is_tuned = True
    return checkpoint


def _from_pretrained(config: Config) -> Checkpoint:
    shape, techniques = config.model, config.techniques
    encoder, tokenizer = _pretrained(config.encoder)
    marked_tokens = 2 * shape.context_tokens + MAX_MENTION_TOKENS + 4
    longest = max(shape.window_tokens, shape.entity_tokens, marked_tokens)
    _check_length(config.encoder, encoder, longest)
    if shape.small_layers >= (layers := encoder.config.num_hidden_layers):
        raise InputError(f"{config.encoder} has {layers} layers, so `small_layers` must be fewer")
    classifier = None
    if shape.classifier == "separate":
        name = shape.classifier_encoder or config.encoder
        classifier, vocabulary = _classifier_base(name)
        if vocabulary != tokenizer.get_vocab():
            raise InputError(f"{name} has another vocabulary than {config.encoder}")
        _check_length(name, classifier.pretrained, longest)
    if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
        raise InputError(f"{config.encoder} is not BERT-like: it has no [CLS] and [SEP] tokens")

    is_window = shape.architecture == "window"
    settings = ModelSettings(
        architecture=shape.architecture,
        classifier=shape.classifier,
        classes=shape.classes,
        special_tokens=SpecialTokens(
            first=tokenizer.cls_token_id,
            last=tokenizer.sep_token_id,
            marker=tokenizer.mask_token_id or tokenizer.sep_token_id,
        ),
        window_tokens=shape.window_tokens,
        lead_tokens=12,
        overlap_tokens=shape.window_tokens // 20,
        context_tokens=shape.context_tokens,
        entity_tokens=shape.entity_tokens,
        vector_dim=shape.vector_dim if is_window else encoder.config.hidden_size,
        name_dim=shape.vector_dim // 2 if is_window else 0,
        candidate_limit=shape.candidate_limit,
        # Its layers expect the token embeddings as they were.
        meaning_dim=encoder.config.hidden_size
        * (is_window and shape.meaning and not config.train_token_embeddings),
        ranks_by_class=techniques.ranker_features,
        finds_mentions=any(source.spans != "none" for source in config.sources.values()),
    )
    defaults = replace(
        settings.defaults,
        candidates="all" if is_window else "aliases",
        class_filter=techniques.candidate_filter,
        class_decoding=techniques.decoding,
    )
    serialized = json.loads(tokenizer.backend_tokenizer.to_str())
    text_tokenizer = Tokenizer(json.dumps(serialized, ensure_ascii=False, separators=(",", ":")))
    blueprint = Blueprint(
        encoder=_described(encoder),
        classifier_encoder=_described(classifier.pretrained) if classifier else None,
        vocabulary_size=text_tokenizer.vocabulary_size,
        head_dim=shape.head_dim,
        shared_entity_encoder=shape.shared_entity_encoder,
        class_in_entity=techniques.representation,
        small_layers=shape.small_layers,
    )
    network = LinkerNetwork(blueprint, settings, encoder, classifier)
    settings = settings.model_copy(update={"defaults": defaults, "token_table": network.token_table})
    return Checkpoint(network, settings, text_tokenizer)


def _classifier_base(name: str) -> tuple[TextEncoder, dict[str, int]]:
    """With its vocabulary."""
    if name == "default":
        packaged = Checkpoint.load(DEFAULT_MODEL)
        vocabulary = tokenizers.Tokenizer.from_str(packaged.tokenizer.serialized).get_vocab()
        return packaged.network.text_encoders[0], vocabulary
    pretrained, tokenizer = _pretrained(name)
    return TextEncoder(pretrained), tokenizer.get_vocab()


def _pretrained(name: str) -> tuple[PreTrainedModel, Any]:
    # On a CPU, eager attention trains faster than the library's choice in bfloat16, and slower in float32.
    attention = "eager" if cpu_has_bfloat16() else None
    try:
        model = AutoModel.from_pretrained(name, attn_implementation=attention, dtype=torch.float32)
        return without_pooler(model), AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error


def _check_length(name: str, model: PreTrainedModel, tokens: int) -> None:
    padded = math.ceil(tokens / LENGTH_STEP) * LENGTH_STEP
    # RoBERTa's family counts positions on from its padding token's.
    first_position = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
    if first_position + padded > model.config.max_position_embeddings:
        raise InputError(f"{name} cannot read {padded} tokens at once; lower the model's token counts")


def _described(model: PreTrainedModel) -> dict[str, Any]:
    described: dict[str, Any] = json.loads(model.config.to_json_string())
    return described
