"""What the papers' tables share: training, running and scoring a recipe, each only once."""

import argparse
import json
import subprocess
import sys
from pathlib import Path


def parser_for(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--validation", help="else a tenth of TRAIN is held out")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--processes", type=int, default=1, help="to train on: one for each GPU, or each core")
    parser.add_argument("--small", action="store_true", help="the recipes' budget for two cores")
    parser.add_argument("--from", dest="start", help="a model that every system starts from")
    parser.add_argument("--metrics", default="rouge,bleu,bertscore,moverscore")
    return parser


def gistgrid(*arguments, processes=1):
    launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={processes}", "--master-addr=127.0.0.1"]
    command = [sys.executable, *(launcher if processes > 1 else []), "-m", "gistgrid", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def predictions(recipe, options):
    """The file of the recipe's summaries of the test set."""
    model, written = options.output / recipe, options.output / f"{recipe}.txt"
    if not (model / "config.json").exists():
        arguments = ["--data", options.train, "-o", model, "--device", options.device, *["--small"] * options.small]
        for flag, value in (("--validation", options.validation), ("--from", options.start)):
            arguments += [flag, value] if value else []
        gistgrid("train", recipe, *arguments, processes=options.processes)
    if not written.exists():
        arguments = ["--model", model, "--data", options.test, "--device", options.device]
        gistgrid("evaluate", *arguments, "--metrics", "rouge", "--save-predictions", written)
    return written


def result(name, recipe, options, *command):
    """The JSON of a command on the recipe's summaries."""
    path = options.output / f"{recipe}.{name}.json"
    if not path.exists():
        given = ["--data", options.test, "--predictions", predictions(recipe, options)]
        path.write_bytes(gistgrid(*command, *given, "--format", "json"))
    return json.loads(path.read_bytes())


def scores_against(baseline, recipe, options, *flags):
    """The recipe's scores, and the gain in ROUGE over the baseline."""
    against = ["--metrics", "rouge,bleu", "--baseline", predictions(baseline, options)]
    gains = result("gain", recipe, options, "evaluate", *against, *flags)
    if options.metrics == "rouge,bleu":
        return gains, gains
    return result(options.metrics, recipe, options, "evaluate", "--metrics", options.metrics, *flags), gains


def columns(scores, gains):
    names = ("rouge1", "rouge2", "rougeL", "rougeLsum", "bleu", "bertscore", "moverscore")
    gain = gains["comparison"]["rouge1"]
    return {
        **{name: scores[name] for name in names if name in scores},
        "rouge1_interval": tuple(scores["intervals"]["rouge1"]),
        "rouge1_gain": gain["gain"],
        "gain_interval": tuple(gain["gain_interval"]),
        "p": gain["p"],
    }
