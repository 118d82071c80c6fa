"""Convert a SmolLM2 model, or a PEFT adapter for it, to GGUF.

conda-forge's llama.cpp lacks the project's converters, which other models need.

    python scripts/to_gguf.py MODEL OUTPUT.gguf [--adapter FOLDER]
"""

import argparse
import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import deserialize

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """Tensors as float32. NumPy has no bfloat16, which is the upper half of a float32."""
    weights = {}
    for name, tensor in deserialize(path.read_bytes()):
        if tensor["dtype"] == "BF16":
            flat = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view("f4")
        else:
            flat = np.frombuffer(tensor["data"], np.float32)
        weights[name] = flat.reshape(tensor["shape"])
    return dict(sorted(weights.items()))


def interleaved(name: str, weight: np.ndarray, config: dict) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head; transformers rotates its two halves."""
    if "lora_A" in name or not ("q_proj" in name or "k_proj" in name):
        return weight
    heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def describe_model(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def convert(folder: Path, output: Path, adapter: Path | None) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    draft = output.with_suffix(".draft")
    writer = gguf.GGUFWriter(draft, "llama")
    if adapter:
        alpha = json.loads((adapter / "adapter_config.json").read_bytes())["lora_alpha"]
        writer.add_type(gguf.GGUFType.ADAPTER)
        writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
        writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
        for name, weight in read_weights(adapter / "adapter_model.safetensors").items():
            module, half, _ = name.removeprefix("base_model.model.").rsplit(".", 2)
            target = f"{names.get_name(module)}.weight.{half.lower()}"
            writer.add_tensor(target, interleaved(name, weight, config))
    else:
        describe_model(writer, folder, config)
        for name, weight in read_weights(folder / "model.safetensors").items():
            kind = gguf.GGMLQuantizationType["Q8_0" if weight.ndim == 2 else "F32"]
            data = gguf.quants.quantize(interleaved(name, weight, config), kind)
            writer.add_tensor(names.get_name(name, [".weight"]), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Convert SmolLM2, or an adapter for it, to GGUF.")
    parser.add_argument("model", help="its name on the Hugging Face hub")
    parser.add_argument("output", type=Path)
    parser.add_argument("--adapter", type=Path, help="a folder that `threatloom train` wrote")
    args = parser.parse_args()
    convert(Path(snapshot_download(args.model, allow_patterns=FILES)), args.output, args.adapter)
