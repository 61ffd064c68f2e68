"""Constructors for _index.py. Do not edit: `make generate` writes them from the C table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from ._estimator import Estimator
from ._model import Model
from ._parameters import Generated
from ._types import Progress, Recipe, Seed, StrPath


class IndexParameters(Generated):
    def __init__(
        self,
        recipe: Recipe | None = None,
        *,
        vocabulary: Model | Estimator | StrPath | None = None,
        network: StrPath | bytes | Model | None = None,
        descriptor: str | None = None,
        layer: int | str | None = None,
        average: bool | None = None,
        network_input: ArrayLike | None = None,
        family: str | None = None,
        n_components: int | Literal["auto"] | None = None,
        pca: int | Literal["auto"] | None = None,
        encoder: Literal["fisher", "vlad", "bow", "histogram", "field"] | None = None,
        normalizer: Literal["block", "diagonal"] | None = None,
        layout: Literal["efv", "vlfeat", "skimage"] | None = None,
        power: float | None = None,
        intra: bool | None = None,
        l2: bool | None = None,
        cardinality: bool | Literal["auto"] | None = None,
        fidelity: Literal["exact", "fast"] | None = None,
        pooling: str | None = None,
        reduce: int | Literal["auto"] | None = None,
        weight: float | None = None,
        range: ArrayLike | None = None,
        bands: Sequence[int] | str | None = None,
        scale: float | Literal["auto"] | None = None,
        crop: bool | None = None,
        min_pixels: int | None = None,
        max_pixels: int | None = None,
        max_zoom: float | None = None,
        levels: int | None = None,
        level_factor: float | None = None,
        level_blur: float | None = None,
        patch: int | Literal["auto"] | None = None,
        step: int | Literal["auto"] | None = None,
        thin: bool | None = None,
        root: bool | None = None,
        position: bool | None = None,
        level: bool | None = None,
        mirror: bool | None = None,
        poses: bool | None = None,
        turns: bool | Literal["auto"] | None = None,
        packed_bits: bool | None = None,
        samples: int | None = None,
        iterations: int | Literal["auto"] | None = None,
        tolerance: float | None = None,
        density: bool | None = None,
        n_init: int | Literal["auto"] | None = None,
        floor: float | Literal["auto"] | None = None,
        smoothing: float | Literal["auto"] | None = None,
        concentration: float | Literal["auto"] | None = None,
        degrees: float | Literal["auto"] | None = None,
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
        vocabulary : Model or estimator or path, optional
            A fitted estimator, Model or path whose vocabulary is reused, with any
            whitening.
        network : path or bytes or Model, optional
            Describe images by this frozen network; with a recipe, by both.
        descriptor : str, optional
            Use one channel of sift, sift-bin, brief, lbp, covariance, colour-histogram,
            lhs, contrast or colour. Default: "sift", "colour" by channel for images, as
            in the recipe "search"; otherwise "auto".
        layer : int or str, optional
            Use one channel, of this output of the network; -1 is the last.
        average : bool, optional
            Take the layer's mean, centred and of unit length, for the vector. Default:
            False.
        network_input : array, optional
            How the network's input is normalised; auto is as its file says, or else as
            for ImageNet. Default: "auto".
        family : str, optional
            gaussian, bernoulli, exponential, poisson, dirichlet or wishart; auto suits
            the descriptor. Default: "auto".
        n_components : int or "auto", optional
            K, the mixture's size; auto is up to 256, as the data allows. Default: 192,
            96 by channel for images, as in the recipe "search"; otherwise "auto".
        pca : int or "auto", optional
            Dimensions to keep, 0 for no PCA; auto is 64 for SIFT and none for your own
            descriptors. Default: 64, 32 by channel for images, as in the recipe
            "search"; otherwise "auto".
        encoder : {"fisher", "vlad", "bow", "histogram", "field"}, optional
            How a set becomes a vector; anomaly and spots use field. Default: "fisher".
        normalizer : {"block", "diagonal"}, optional
            Form of the Fisher information. Default: "block".
        layout : {"efv", "vlfeat", "skimage"}, optional
            Order and scale of a Gaussian Fisher vector. Default: "efv".
        power : float, optional
            Exponent of the signed power step; 1 leaves it out. Default: 0.5.
        intra : bool, optional
            Give each component's block unit length. Default: True for images, as in the
            recipe "search"; otherwise False.
        l2 : bool, optional
            Give the vector unit length. Default: True.
        cardinality : bool or "auto", optional
            Add a term for the set's size; auto bounds it. Default: "auto".
        fidelity : {"exact", "fast"}, optional
            fast rounds and prunes the posteriors in fitting and encoding, as far as a
            classifier does not notice. Default: "fast" for images, as in the recipe
            "search"; otherwise "exact".
        pooling : str, optional
            Rows x columns of regions encoded apart, as in 1x1,3x1. Default: "1x1".
        reduce : int or "auto", optional
            Whiten the vectors that encode gives, and shorten them to N entries; auto is
            192 for an index, and otherwise leaves them whole. Default: "auto".
        weight : float, optional
            A channel's share of the dot product, against the others'. Default: 5, 2 by
            channel for images, as in the recipe "search"; otherwise 1.
        range : array, optional
            The values of black and white, for all bands or for each; auto is 0,255 for
            8-bit images and is otherwise learned. Default: "auto".
        bands : list of int or str, optional
            The bands to use, from 1, as in 4,3,2 or 1-6; three are taken for RGB; auto
            is all. Default: "auto".
        scale : float or "auto", optional
            Resize every image by this factor, whatever its size. Default: "auto".
        crop : bool, optional
            Describe a box as an image of its own, and hide what a mask hides. Default:
            True.
        min_pixels : int, optional
            Enlarge smaller images to this area. Default: 8000 for images, as in the
            recipe "search"; otherwise 100000.
        max_pixels : int, optional
            Reduce larger images to this area. Default: 150000 for images, as in the
            recipe "search"; otherwise 250000.
        max_zoom : float, optional
            Enlarge by at most this factor. Default: 4.
        levels : int, optional
            Levels of the pyramid. Default: 7 for images, as in the recipe "search";
            otherwise 5.
        level_factor : float, optional
            Each level's side over the last one's. Default: 0.7071068.
        level_blur : float, optional
            Make levels by a Gaussian of this deviation, 0.5 or more; 0 for a cubic.
            Default: 0.
        patch : int or "auto", optional
            Side of a patch in pixels; auto is 24 for most descriptors. Default: 16, 12
            by channel for images, as in the recipe "search"; otherwise "auto".
        step : int or "auto", optional
            Pixels between patches; auto is 6 for most descriptors. Default: 4 for
            images, as in the recipe "search"; otherwise "auto".
        thin : bool, optional
            Double the step at the largest level, which costs most. Default: True for
            images, as in the recipe "search"; otherwise False.
        root : bool, optional
            Use RootSIFT. Default: True, False by channel for images, as in the recipe
            "search"; otherwise False.
        position : bool, optional
            Append each patch's position to its descriptor. Default: False.
        level : bool, optional
            With the position, append the patch's level of the pyramid. Default: False.
        mirror : bool, optional
            Describe the mirror image too. Default: True for images, as in the recipe
            "search"; otherwise False.
        poses : bool, optional
            Turn each patch to a standard pose, and pool the poses apart. Default: True
            for images, as in the recipe "search"; otherwise False.
        turns : bool or "auto", optional
            Make quarter-turns of an image all alike; with poses, auto leaves that to
            training. Default: True for images, as in the recipe "search"; otherwise
            "auto".
        packed_bits : bool, optional
            Each byte of your descriptors holds 8 bits, highest first. Default: False.
        samples : int, optional
            Descriptors drawn to fit the mixture; 0 for all of them. Default: 100000 for
            images, as in the recipe "search"; otherwise 1000000.
        iterations : int or "auto", optional
            Most EM iterations; auto is 10 for images and otherwise 100. Default: 4 for
            images, as in the recipe "search"; otherwise "auto".
        tolerance : float, optional
            Stop EM when a descriptor's log-likelihood gains less. Default: 0.001.
        density : bool, optional
            Fit for likelihood: several starts and lower floors; on for one array of up
            to 10,000 rows. Default: False.
        n_init : int or "auto", optional
            Starts of EM to take the best of; auto is 1, or up to 10 for a small
            density. Default: "auto".
        floor : float or "auto", optional
            Least variance or mean over the data's, or least probability. Default:
            "auto".
        smoothing : float or "auto", optional
            Uniform share mixed into histograms, or relative ridge of matrices. Default:
            "auto".
        concentration : float or "auto", optional
            Cap on the sum of a Dirichlet component's parameters. Default: "auto".
        degrees : float or "auto", optional
            The Wishart family's degrees of freedom, n. Default: "auto".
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
        self.vocabulary = vocabulary
        self.network = network
        self.descriptor = descriptor
        self.layer = layer
        self.average = average
        self.network_input = network_input
        self.family = family
        self.n_components = n_components
        self.pca = pca
        self.encoder = encoder
        self.normalizer = normalizer
        self.layout = layout
        self.power = power
        self.intra = intra
        self.l2 = l2
        self.cardinality = cardinality
        self.fidelity = fidelity
        self.pooling = pooling
        self.reduce = reduce
        self.weight = weight
        self.range = range
        self.bands = bands
        self.scale = scale
        self.crop = crop
        self.min_pixels = min_pixels
        self.max_pixels = max_pixels
        self.max_zoom = max_zoom
        self.levels = levels
        self.level_factor = level_factor
        self.level_blur = level_blur
        self.patch = patch
        self.step = step
        self.thin = thin
        self.root = root
        self.position = position
        self.level = level
        self.mirror = mirror
        self.poses = poses
        self.turns = turns
        self.packed_bits = packed_bits
        self.samples = samples
        self.iterations = iterations
        self.tolerance = tolerance
        self.density = density
        self.n_init = n_init
        self.floor = floor
        self.smoothing = smoothing
        self.concentration = concentration
        self.degrees = degrees
        self.random_state = random_state
        self.threads = threads
        self.memory = memory
        self.isa = isa
        self.device = device
        self.skip_unreadable = skip_unreadable
        self.checkpoint = checkpoint
        self.checkpoint_interval = checkpoint_interval
        self.progress = progress
