"""The models as open_clip and timm define them. Importing this takes seconds."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from indexers.encoders import names, weights
from indexers.encoders.fit import Fit
from indexers.errors import ModelError
from indexers.progress import Reporter

DINOV2_SIZE = 224


@dataclass(frozen=True)
class TorchModel:
    """A network with the preprocessing that belongs to it. `config` is open_clip's, if any."""

    network: Any
    fit: Fit
    mean: tuple[float, ...]
    std: tuple[float, ...]
    config: dict[str, Any] | None = None
    tokenizer: Any = None


class PictureTower(torch.nn.Module):
    """(n, size, size, 3) uint8 pixels to vectors."""

    def __init__(self, model: TorchModel) -> None:
        super().__init__()
        self.network = model.network
        self.method = "encode_image" if model.config else "forward"
        self.register_buffer("mean", 255 * torch.tensor(model.mean))
        self.register_buffer("std", 255 * torch.tensor(model.std))

    def forward(self, pixels: Any) -> Any:
        scaled = (pixels.to(self.mean.dtype) - self.mean) / self.std
        return getattr(self.network, self.method)(scaled.permute(0, 3, 1, 2))


class TextTower(torch.nn.Module):
    """(n, context) token numbers to vectors."""

    def __init__(self, model: TorchModel) -> None:
        super().__init__()
        self.network = model.network

    def forward(self, tokens: Any) -> Any:
        return self.network.encode_text(tokens)


def run(tower: Any, inputs: np.ndarray, device: str = "cpu") -> np.ndarray:
    """A tower's float32 output."""
    with torch.inference_mode():
        return tower(torch.tensor(inputs, device=device)).float().cpu().numpy()


def load(name: str, reporter: Reporter) -> TorchModel:
    """Build the model of a full name, with its weights."""
    try:
        if name.startswith("timm:"):
            return _load_timm(name.removeprefix("timm:"), reporter)
        return _load_open_clip(name, reporter)
    except ImportError as error:
        raise ModelError(f"{name} needs transformers: install the siglip2 extra.") from error


def _load_timm(name: str, reporter: Reporter) -> TorchModel:
    import timm

    path = weights.fetch(f"timm/{name}", ["model.safetensors"], reporter)
    network = timm.create_model(
        name, pretrained=True, pretrained_cfg_overlay={"file": path}, img_size=DINOV2_SIZE
    ).eval()
    settings = network.pretrained_cfg
    fit = Fit(DINOV2_SIZE, interpolation=settings["interpolation"])
    return TorchModel(network, fit, settings["mean"], settings["std"])


def _load_open_clip(name: str, reporter: Reporter) -> TorchModel:
    import open_clip

    architecture, path, settings = _locate(name, reporter)
    config = open_clip.get_model_config(architecture)
    # The weights decide the activation, whatever the architecture's name says.
    config["quick_gelu"] = settings.get("quick_gelu", config.get("quick_gelu", False))
    network = open_clip.create_model(
        architecture,
        pretrained=path,
        force_quick_gelu=config["quick_gelu"],
        force_preprocess_cfg=settings,
    ).eval()
    final = network.visual.preprocess_cfg
    fit = Fit(int(np.max(final["size"])), final["resize_mode"], final["interpolation"])
    tokenizer = open_clip.get_tokenizer(architecture)
    return TorchModel(network, fit, final["mean"], final["std"], config, tokenizer)


def _locate(name: str, reporter: Reporter) -> tuple[str, str, dict[str, Any]]:
    """The architecture, the weights' file and the settings that come with the weights."""
    import open_clip

    if local := names.checkpoint(name):
        architecture, path, digest = local
        if not path.is_file() or names.file_digest(path) != digest:
            raise ModelError(f"The checkpoint {path} is missing or has changed. Put it back.")
        settings = {}
        if not architecture:
            beside = json.loads(path.with_name(names.CONFIG_FILE).read_text("utf-8"))
            architecture, settings = f"local-{digest}", beside.get("preprocess_cfg", {})
            with tempfile.TemporaryDirectory() as folder:
                config = Path(folder, f"{architecture}.json")
                config.write_text(json.dumps(beside["model_cfg"]), "utf-8")
                open_clip.add_model_config(config)
        if architecture not in open_clip.list_models():
            raise ModelError(f"open_clip has no architecture called {architecture!r}.")
        return architecture, str(path), settings
    architecture, _, tag = name.partition("/")
    settings = open_clip.get_pretrained_cfg(architecture, tag)
    if not settings:
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(architecture))
        advice = f"Its tags for {architecture} are: {tags}." if tags else "Check the architecture."
        raise ModelError(f"open_clip has no model called {name!r}. {advice}")
    if not settings.get("hf_hub"):
        return architecture, open_clip.download_pretrained(settings), settings
    repository, filename = os.path.split(settings["hf_hub"])
    filenames = [filename] if filename else names.WEIGHT_FILES
    return architecture, weights.fetch(repository, filenames, reporter), settings
