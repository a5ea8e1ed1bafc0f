"""Has an old sae-lens save a dictionary, and encode and decode some rows with it.

Usage: old_sae_lens.py PACKAGE_FOLDER KIND FOLDER TENSORS. make_dictionary_fixtures.py runs it.
"""

import logging
import sys
import types
from importlib.metadata import distributions
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

SIZES = {"d_in": 12, "d_sae": 24}


def import_without_trainer(folder):
    """The package's own __init__ needs libraries of its time, and the dictionary does not."""
    package = types.ModuleType("sae_lens")
    package.__path__ = [str(Path(folder) / "sae_lens")]
    package.__version__ = next(iter(distributions(path=[folder]))).version
    package.logger = logging.getLogger("sae_lens")
    sys.modules["sae_lens"] = package


def of_version_2():
    from sae_lens.training.config import LanguageModelSAERunnerConfig
    from sae_lens.training.sparse_autoencoder import SparseAutoencoder

    hook = {"hook_point": "blocks.1.hook_resid_pre", "hook_point_layer": 1}
    sizes = {"d_in": 12, "expansion_factor": 2, "dtype": torch.float32}
    config = LanguageModelSAERunnerConfig(log_to_wandb=False, wandb_id="none", **sizes, **hook)
    return SparseAutoencoder(config)


def of_version_5(kind):
    from sae_lens.config import LanguageModelSAERunnerConfig
    from sae_lens.sae import SAE

    settings = {"activation_fn_kwargs": {"k": 4}} if kind == "topk" else {}
    config = LanguageModelSAERunnerConfig(
        architecture=kind,
        hook_name="blocks.1.hook_resid_pre",
        hook_layer=1,
        log_to_wandb=False,
        wandb_id="none",
        **SIZES,
        **settings,
    )
    return SAE.from_dict(config.get_base_sae_cfg_dict())


def main(package, kind, folder, tensors):
    import_without_trainer(package)
    sae = of_version_2() if kind == "first" else of_version_5(kind)
    torch.manual_seed(0)
    with torch.no_grad():
        for name, parameter in sae.named_parameters():
            if name != "scaling_factor":
                parameter.normal_(0, 0.3)
        sae.save_model(folder)
        features = sae.encode(load_file(tensors)["rows"])
        save_file({"features": features, "reconstruction": sae.decode(features)}, tensors)


if __name__ == "__main__":
    main(*sys.argv[1:])
