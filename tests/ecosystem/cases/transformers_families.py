"""Each model family of transformers with a tiny random configuration: the base model's outputs and gradients."""

import inspect

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES

from digests import output_and_gradients, unsettle
from support import ints, rand

WIDTH, HEADS, LAYERS, VOCABULARY, LENGTH, SIDE = 32, 4, 2, 128, 8, 32
LARGEST_MODEL = 30_000_000
TINY = {
    name: value
    for value, names in (
        (WIDTH, "hidden_size d_model n_embd dim emb_dim embed_dim embedding_size projection_dim word_embed_proj_dim "
         "hidden_size_global pooler_hidden_size output_hidden_size attention_hidden_size lru_width"),
        (2 * WIDTH, "intermediate_size d_ff n_inner ffn_dim encoder_ffn_dim decoder_ffn_dim hidden_dim d_inner dff "
         "moe_intermediate_size shared_expert_intermediate_size ffn_hidden_size intermediate_size_mlp"),
        (HEADS, "num_attention_heads n_head n_heads num_heads encoder_attention_heads decoder_attention_heads "
         "num_key_value_heads num_local_experts num_experts n_routed_experts"),
        (LAYERS, "num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers num_decoder_layers "
         "num_experts_per_tok"),
        (WIDTH // HEADS, "head_dim d_kv d_head qk_rope_head_dim qk_nope_head_dim v_head_dim patch_size"),
        (4, "rotary_dim"),
        (16, "kv_lora_rank q_lora_rank"),
        (1, "n_group topk_group first_k_dense_replace"),
        (VOCABULARY, "vocab_size"),
        (SIDE, "image_size"),
    )
    for name in names.split()
}  # fmt: skip


def _shrink(config):
    for name, value in list(vars(config).items()):
        if isinstance(value, transformers.PreTrainedConfig):
            _shrink(value)
        elif type(value) is int and name in TINY:
            setattr(config, name, min(value, TINY[name]))
        elif type(value) is int and name.endswith(("token_id", "token_index", "pad_index")) and value >= VOCABULARY:
            setattr(config, name, VOCABULARY - 1)
        elif isinstance(value, list) and name.endswith("layer_types"):
            setattr(config, name, [value[0], value[-1]])
    return config


def _inputs(model, dtype):
    config, takes = model.config, inspect.signature(model.forward).parameters
    vision = getattr(config, "vision_config", None) or config
    inputs = {}
    if "input_ids" in takes:
        inputs["input_ids"] = ints(20, 2, LENGTH) + 4
        if "attention_mask" in takes:
            inputs["attention_mask"] = (torch.arange(LENGTH) < torch.tensor([[LENGTH], [LENGTH - 2]])).long()
    if "decoder_input_ids" in takes:
        inputs["decoder_input_ids"] = ints(20, 2, LENGTH - 3) + 4
    if "pixel_values" in takes and takes["pixel_values"].default is not None or model.main_input_name == "pixel_values":
        side = getattr(vision, "image_size", None) or 2 * SIDE
        sides = (side, side) if isinstance(side, int) else side
        inputs["pixel_values"] = rand(2, getattr(vision, "num_channels", 3), *sides, dtype=dtype)
    if model.main_input_name == "input_values":
        inputs["input_values"] = rand(2, 2000, dtype=dtype)
    return inputs


def _config(family):
    return _shrink(transformers.AutoConfig.for_model(family))


# What every family imports is loaded before the cases fork.
with torch.device("meta"):
    for _family in ("llama", "clip"):
        transformers.AutoModel.from_config(_config(_family))
transformers.AutoModel.from_config(_config("llama"))(ints(9, 1, 2))[0].sum().backward()


def plan():
    """Every family. Those that this recipe cannot build or call on torch are left out of the count."""
    return {family: {"family": family} for family in sorted(MODEL_MAPPING_NAMES)}


def run(family, dtype="float32"):
    with torch.device("meta"):
        size = sum(parameter.numel() for parameter in transformers.AutoModel.from_config(_config(family)).parameters())
    assert size < LARGEST_MODEL, "the recipe leaves this family large"
    torch.manual_seed(0)
    model = unsettle(transformers.AutoModel.from_config(_config(family))).to(getattr(torch, dtype)).eval()
    inputs = _inputs(model, getattr(torch, dtype))
    yield from output_and_gradients(model, lambda model: model(**inputs))
