"""Train a model on soundscapes mixed from clips. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from earmark.cli.evaluate import FOLDER_HELP, tabulate
from earmark.errors import EarmarkError, blame


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "corpora", nargs="+", type=Path, metavar="CORPUS", help="has audio/ and meta/NAME.csv"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--recipe", default="home20", help="a shipped recipe or a TOML file (default: home20)"
    )
    parser.add_argument(
        "--validation", type=Path, metavar="DIR", help=f"to choose thresholds on; {FOLDER_HELP}"
    )
    parser.add_argument("--teacher", type=Path, metavar="TFLITE", help="YAMNet, to learn from")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--resnet", type=Path, metavar="SAFETENSORS", help="ResNet-18's weights, to start from"
    )
    start.add_argument("--start-from", metavar="MODEL", help="an earmark model to start from")
    parser.add_argument(
        "--blend-with", metavar="MODEL", help="with --start-from: mix in this model's weights"
    )
    parser.add_argument(
        "--new-sensor-half", action="store_true", help="with --start-from: sensors may need reflashing"
    )
    parser.add_argument("--steps", type=int, help="instead of the recipe's")
    parser.add_argument("--seed", type=int, help="instead of the recipe's")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is one")


def run(arguments: Namespace) -> int:
    from earmark import load_model
    from earmark.evaluation import Benchmark, evaluate

    try:
        import torch

        from earmark.training.ancestry import Ancestry
        from earmark.training.recipe import load_recipe
        from earmark.training.run import train
    except ModuleNotFoundError as error:
        raise EarmarkError(f'training needs {error.name}: in a clone, run pip install ".[train]"') from error

    if arguments.out.suffix != ".model" or arguments.out.is_dir():
        raise EarmarkError(f"{arguments.out}: --out names a file that ends in .model")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        raise EarmarkError("--device cuda: torch finds no GPU")
    changes = {name: value for name in ("steps", "seed") if (value := getattr(arguments, name)) is not None}
    with blame(arguments.recipe, ValueError):
        recipe = replace(load_recipe(arguments.recipe), **changes)
    validation = Benchmark.read(arguments.validation) if arguments.validation else None
    ancestry = None
    if arguments.start_from:
        other = load_model(arguments.blend_with) if arguments.blend_with else None
        ancestry = Ancestry(load_model(arguments.start_from), other, arguments.new_sensor_half)
    elif arguments.blend_with or arguments.new_sensor_half:
        raise EarmarkError("--blend-with and --new-sensor-half need --start-from")
    model = train(
        recipe,
        arguments.corpora,
        arguments.out,
        device=torch.device(arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")),
        validation=validation,
        yamnet=arguments.teacher,
        resnet=arguments.resnet,
        ancestry=ancestry,
    )
    if validation:
        print(tabulate(evaluate(model, validation)))
    print(f"wrote {arguments.out}, with sensor half {model.sensor_half_id:08x}")
    return 0
