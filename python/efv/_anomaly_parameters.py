"""Constructors for _anomaly.py. Do not edit: `make generate` writes them from the C table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from ._model import Model
from ._parameters import Generated
from ._types import (
    Progress,
    Recipe,
    Seed,
    StrPath,
)


class AnomalyDetectorParameters(Generated):
    def __init__(
        self,
        recipe: Recipe | None = None,
        *,
        network: StrPath | bytes | Model | None = None,
        descriptor: str | None = None,
        layer: int | str | None = None,
        network_input: ArrayLike | None = None,
        n_components: int | Literal["auto"] | None = None,
        pca: int | Literal["auto"] | None = None,
        range: ArrayLike | None = None,
        bands: Sequence[int] | str | None = None,
        crop: bool | None = None,
        max_pixels: int | None = None,
        patch: int | Literal["auto"] | None = None,
        step: int | Literal["auto"] | None = None,
        root: bool | None = None,
        samples: int | None = None,
        reject: float | None = None,
        random_state: Seed | None = None,
        threads: int | Literal["auto"] | None = None,
        memory: int | str | None = None,
        isa: Literal["auto", "baseline", "avx2", "avx512"] | None = None,
        device: str | None = None,
        skip_unreadable: bool | None = None,
        checkpoint: StrPath | None = None,
        checkpoint_interval: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        """
        Parameters
        ----------
        recipe : str, path or dict, optional
            A preset such as texture, objects or paper-sift, or a recipe file; the
            settings below change each of its channels.
        network : path or bytes or Model, optional
            Describe images by this frozen network; with a recipe, by both.
        descriptor : str, optional
            Use one channel of sift, sift-bin, brief, lbp, covariance, colour-histogram,
            lhs, contrast or colour. Default: "sift", "sift", "sift", "colour" by
            channel for images, as in the recipe "anomaly"; otherwise "auto".
        layer : int or str, optional
            Use one channel, of this output of the network; -1 is the last.
        network_input : array, optional
            How the network's input is normalised; auto is as its file says, or else as
            for ImageNet. Default: "auto".
        n_components : int or "auto", optional
            K, the mixture's size; auto is up to 256, as the data allows. Default: 1024
            for images, as in the recipe "anomaly"; otherwise "auto".
        pca : int or "auto", optional
            Dimensions to keep, 0 for no PCA; auto is 64 for SIFT and none for your own
            descriptors. Default: 48, 48, 48, 24 by channel for images, as in the recipe
            "anomaly"; otherwise "auto".
        range : array, optional
            The values of black and white, for all bands or for each; auto is 0,255 for
            8-bit images and is otherwise learned. Default: "auto".
        bands : list of int or str, optional
            The bands to use, from 1, as in 4,3,2 or 1-6; three are taken for RGB; auto
            is all. Default: "auto".
        crop : bool, optional
            Describe a box as an image of its own, and hide what a mask hides. Default:
            True.
        max_pixels : int, optional
            Reduce larger images to this area. Default: 65536 for images, as in the
            recipe "anomaly"; otherwise 250000.
        patch : int or "auto", optional
            Side of a patch in pixels; auto is 24 for most descriptors. Default: 24, 40,
            80, 8 by channel for images, as in the recipe "anomaly"; otherwise "auto".
        step : int or "auto", optional
            Pixels between patches; auto is 6 for most descriptors. Default: 8, 8, 16, 8
            by channel for images, as in the recipe "anomaly"; otherwise "auto".
        root : bool, optional
            Use RootSIFT. Default: True, True, True, False by channel for images, as in
            the recipe "anomaly"; otherwise False.
        samples : int, optional
            Descriptors drawn to fit the mixture; 0 for all of them. Default: 1000000.
        reject : float, optional
            The rate of false alarms: the share of good images to call anomalous.
            Default: 0.01.
        random_state : int, Generator or RandomState, optional
            Seed of every random choice. Default: 0.
        threads : int or "auto", optional
            Threads to use; auto is one for each core that may be used. Default: "auto".
        memory : int or str, optional
            Memory to stay under, such as 8G; auto is half of what the machine or
            container allows. Default: "auto".
        isa : {"auto", "baseline", "avx2", "avx512"}, optional
            Instruction set to use. Default: "auto".
        device : str, optional
            Where to fit mixtures, encode and compare vectors; cuda is the first NVIDIA
            GPU. Default: "cpu".
        skip_unreadable : bool, optional
            Learn and evaluate without the inputs that cannot be read, naming each.
            Default: False.
        checkpoint : path, optional
            Folder in which a long fit or training run keeps what it needs to resume.
        checkpoint_interval : float, optional
            Time between checkpoints. Default: 60.
        progress : callable, optional
            Is called with the stage, the steps done and their total, which is 0 if
            unknown.
        """
        self.recipe = recipe
        self.network = network
        self.descriptor = descriptor
        self.layer = layer
        self.network_input = network_input
        self.n_components = n_components
        self.pca = pca
        self.range = range
        self.bands = bands
        self.crop = crop
        self.max_pixels = max_pixels
        self.patch = patch
        self.step = step
        self.root = root
        self.samples = samples
        self.reject = reject
        self.random_state = random_state
        self.threads = threads
        self.memory = memory
        self.isa = isa
        self.device = device
        self.skip_unreadable = skip_unreadable
        self.checkpoint = checkpoint
        self.checkpoint_interval = checkpoint_interval
        self.progress = progress
