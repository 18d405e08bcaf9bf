"""SmolLM3's published weights as a 4-bit GGUF file, one tensor at a time."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np

_ROWS = 1024  # quantised at once, which bounds the memory used


def convert(
    config_file: Path, tokenizer_file: Path, shards: Sequence[Path], target: Path, report: Callable[[int, int], None]
) -> None:
    config = json.loads(config_file.read_bytes())
    out = gguf.GGUFWriter(target, "smollm3")
    _describe(out, config)
    _add_vocabulary(out, config, json.loads(tokenizer_file.read_bytes()))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    tensors = {
        names.get_name(name, try_suffixes=(".weight",)): weights for shard in shards for name, weights in _read(shard)
    }
    for name, weights in tensors.items():
        kind = _kind(name, weights)
        shape = gguf.quant_shape_to_byte_shape(weights.shape, kind)
        out.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_ti_data_to_file()

    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    done, total = 0, sum(weights.nbytes for weights in tensors.values())
    for name, weights in tensors.items():
        report(done, total)
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary pairs
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = _kind(name, weights)
        parts = [gguf.quantize(_floats(weights[row : row + _ROWS]), kind) for row in range(0, len(weights), _ROWS)]
        out.write_tensor_data(np.concatenate(parts))
        done += weights.nbytes
    out.close()


def _describe(out: Any, config: dict[str, Any]) -> None:
    out.add_name("SmolLM3-3B")
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    out.add_quantization_version(gguf.GGML_QUANT_VERSION)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_vocabulary(out: Any, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        tokens[token["id"]] = (token["content"], kind)
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smaug-bpe")  # Llama 3's splitting rule, without a BOS token
    out.add_token_list([text for text, _ in ordered])
    out.add_token_types([int(kind) for _, kind in ordered])
    out.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)


def _read(shard: Path) -> Iterator[tuple[str, Any]]:
    """A safetensors file's tensors, mapped as 16-bit integers. NumPy has no bfloat16, so its loader cannot do this."""
    raw = np.asarray(np.memmap(shard, mode="r"))
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        if tensor["dtype"] != "BF16":
            raise ValueError(f"{name} is stored as {tensor['dtype']}, not BF16")
        begin, end = tensor["data_offsets"]
        yield name, raw[start + begin : start + end].view(np.uint16).reshape(tensor["shape"])


def _kind(name: str, weights: Any) -> Any:
    kinds = gguf.GGMLQuantizationType
    return kinds.F32 if weights.ndim == 1 else kinds.Q4_0 if name.startswith("blk.") else kinds.Q8_0


def _floats(bfloats: Any) -> Any:
    return (bfloats.astype(np.uint32) << 16).view(np.float32)
