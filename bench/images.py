"""The images that are timed: VOC 2007 and KTH-TIPS2-a, or else crops of scikit-image's samples."""

import random
from importlib.resources import files
from itertools import islice
from pathlib import Path

from PIL import Image

PHOTOGRAPH_SIZE, PHOTOGRAPH_COUNT = (500, 375), 128
TEXTURE_SIDE, CROPS_PER_GROUP = 200, 100
SCENES = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")
SURFACES = ("brick.png", "grass.png", "gravel.png", "ihc.png", "moon.png", "hubble_deep_field.jpg")


def sample(name: str) -> Image.Image:
    with Image.open(str(files("skimage") / "data" / name)) as image:
        return image.convert("RGB")


def save_crop(
    source: Image.Image, size: tuple[int, int], path: Path, generator: random.Random
) -> None:
    scale = generator.uniform(0.6, 1) * min(source.width / size[0], source.height / size[1])
    width, height = scale * size[0], scale * size[1]
    left = generator.uniform(0, source.width - width)
    top = generator.uniform(0, source.height - height)
    path.parent.mkdir(parents=True, exist_ok=True)
    crop = source.resize(size, box=(left, top, left + width, top + height))
    crop.save(path, quality=90, compress_level=1)


def write_photographs(folder: Path) -> None:
    """In the layout of VOC."""
    generator, sources = random.Random(0), [sample(name) for name in SCENES]
    for index in range(PHOTOGRAPH_COUNT):
        path = folder / "JPEGImages" / f"{index:03}.jpg"
        save_crop(sources[index % len(sources)], PHOTOGRAPH_SIZE, path, generator)


def write_textures(folder: Path) -> None:
    """In the layout and at the size of KTH-TIPS2-a. Each quarter of a sample is a group."""
    generator = random.Random(0)
    for name in SURFACES + SCENES:
        source = sample(name)
        width, height = source.width // 2, source.height // 2
        for group, (x, y) in enumerate([(0, 0), (width, 0), (0, height), (width, height)]):
            quarter = source.crop((x, y, x + width, y + height))
            for index in range(CROPS_PER_GROUP):
                path = folder / Path(name).stem / f"part{group}" / f"{index:03}.png"
                save_crop(quarter, (TEXTURE_SIDE, TEXTURE_SIDE), path, generator)


def photographs(root: Path) -> list[Path]:
    def has_usual_size(path: Path) -> bool:
        with Image.open(path) as image:
            return image.size == PHOTOGRAPH_SIZE

    paths = sorted(root.glob("JPEGImages/*.jpg"))
    return list(islice(filter(has_usual_size, paths), PHOTOGRAPH_COUNT))


def textures(root: Path) -> list[Path]:
    """Shuffled, so that any slice holds every class and group."""
    paths = sorted(root.glob("*/*/*.png"))
    random.Random(0).shuffle(paths)
    return paths


def class_of(texture: Path) -> str:
    return texture.parent.parent.name
